heaphammer_test(docs_test
  SOURCES
    docs_test.cpp
    transcript.cpp
  LIBRARIES heaphammer_support
  DEPENDS heaphammer)
