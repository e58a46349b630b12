add_subdirectory(scenario)
add_subdirectory(trace)

heaphammer_library(heaphammer_workloads
  SOURCES catalog.cpp loaded_workload.cpp
  PUBLIC heaphammer_heap heaphammer_scenario heaphammer_trace ${CMAKE_DL_LIBS})
