heaphammer_test(sweep_test
  SOURCES
    plan_test.cpp
    published_test.cpp
    results_folder_test.cpp
    rounds_test.cpp
  LIBRARIES heaphammer_sweep)
