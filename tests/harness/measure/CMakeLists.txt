heaphammer_test(measure_test
  SOURCES
    baselines_test.cpp
  LIBRARIES heaphammer_launch)
