heaphammer_test(support_test
  SOURCES
    compile_cache_test.cpp
    duration_test.cpp
    process_test.cpp
  LIBRARIES heaphammer_support
  # It uses up the file descriptors, and UBSan needs two to check a virtual call.
  IF_SANITIZED *-*.ThrowsWhenTheMachineRefuses)
