heaphammer_test(diagnostics_test
  SOURCES
    full_collection_watch_test.cpp
    gc_log_test.cpp
    histogram_test.cpp
    hprof_test.cpp
    retention_test.cpp
    sample_heap.cpp
    ../../objects/live_layout_test.cpp
    ../../objects/mark_word_decoding_test.cpp
  LIBRARIES heaphammer_heap nlohmann_json::nlohmann_json)

# For scripts/check-hprof.
add_executable(dump_sample EXCLUDE_FROM_ALL dump_sample.cpp sample_heap.cpp)
heaphammer_target(dump_sample)
target_link_libraries(dump_sample PRIVATE heaphammer_heap)
set_target_properties(dump_sample PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HEAPHAMMER_BIN_DIR})
