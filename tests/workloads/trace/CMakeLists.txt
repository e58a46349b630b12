heaphammer_test(trace_test
  SOURCES
    format_test.cpp
    replay_test.cpp
  LIBRARIES heaphammer_heap heaphammer_workloads)

find_package(zstd REQUIRED)
heaphammer_fuzzer(trace_fuzzer
  SOURCES fuzzer.cpp
  FUZZES heaphammer_trace
  LIBRARIES heaphammer_objects zstd::libzstd_shared
  ARGUMENTS -runs=5000 -max_len=300 -seed_inputs=${CMAKE_CURRENT_SOURCE_DIR}/format1.hht)
