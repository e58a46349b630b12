heaphammer_library(heaphammer_gate
  SOURCES
    cases.cpp
    comparison.cpp
    contest.cpp
    gate.cpp
    mean_ratio.cpp
    starvation.cpp
    verdict.cpp
  PUBLIC heaphammer_sweep)
