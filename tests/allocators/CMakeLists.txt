heaphammer_test(allocators_test
  SOURCES
    objects/layout_test.cpp
    platform/units_test.cpp
  LIBRARIES heaphammer_platform)
