heaphammer_library(heaphammer_gate UNTIMED
  SOURCES
    cases.cpp
    comparison.cpp
    gate.cpp
    mean_ratio.cpp
    pairs.cpp
    starvation.cpp
    verdict.cpp
  PUBLIC heaphammer_sweep)
