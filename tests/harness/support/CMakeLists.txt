heaphammer_test(support_test
  SOURCES
    process_test.cpp
  LIBRARIES heaphammer_support)
