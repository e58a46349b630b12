heaphammer_test(support_test
  SOURCES
    compile_cache_test.cpp
    duration_test.cpp
    process_test.cpp
  LIBRARIES heaphammer_support)
