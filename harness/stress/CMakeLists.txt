heaphammer_library(heaphammer_stress_round
  SOURCES planted_fault.cpp round.cpp
  PUBLIC heaphammer_heap fmt::fmt)

heaphammer_child(stress SOURCES stress_main.cpp watchdog.cpp LIBRARIES heaphammer_launch heaphammer_stress_round)

heaphammer_library(heaphammer_stress
  SOURCES stress.cpp
  PUBLIC heaphammer_heap heaphammer_launch)
