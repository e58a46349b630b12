heaphammer_test(report_test
  SOURCES
    details_test.cpp
    replay_notes_test.cpp
    report_test.cpp
  LIBRARIES heaphammer_report)
