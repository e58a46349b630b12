heaphammer_test(report_test
  SOURCES
    report_test.cpp
  LIBRARIES heaphammer_report)
