heaphammer_library(heaphammer_report
  SOURCES
    answer.cpp
    cautions.cpp
    html.cpp
    reasons.cpp
    report.cpp
    standings.cpp
    summary.cpp
    table.cpp
    text.cpp
    wording.cpp
  PUBLIC heaphammer_measure)
