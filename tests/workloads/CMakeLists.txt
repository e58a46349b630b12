add_subdirectory(scenario)

heaphammer_test(workloads_test
  SOURCES
    workloads_test.cpp
  LIBRARIES heaphammer_workloads)

add_subdirectory(trace)
