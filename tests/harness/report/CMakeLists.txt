heaphammer_test(report_test
  SOURCES
    details_test.cpp
    page_test.cpp
    replay_notes_test.cpp
    report_test.cpp
    statistics_test.cpp
  LIBRARIES heaphammer_report)
