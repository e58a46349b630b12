heaphammer_test(trace_test
  SOURCES
    format_test.cpp
    replay_test.cpp
  LIBRARIES heaphammer_heap heaphammer_workloads)
