heaphammer_library(heaphammer_gate
  SOURCES
    gate.cpp
    sequential_test.cpp
    verdict.cpp
  PUBLIC heaphammer_sweep)
