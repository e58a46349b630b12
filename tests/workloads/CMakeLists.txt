add_subdirectory(scenario)

heaphammer_test(workloads_test
  SOURCES
    counted_memory_test.cpp
    workloads_test.cpp
  LIBRARIES heaphammer_workloads)

add_subdirectory(trace)
