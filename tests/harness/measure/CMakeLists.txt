heaphammer_test(measure_test
  SOURCES
    hotspot_test.cpp
    heap_gauge_test.cpp
    measured_trials_test.cpp
    metrics_test.cpp
    passes_test.cpp
    trial_runner_test.cpp
    trial_test.cpp
    user_allocator_test.cpp
  LIBRARIES heaphammer_passes
  DEPENDS trial
  IF_SANITIZED *-HotSpot.EveryJavaTwin*)
if(NOT HEAPHAMMER_SANITIZE)
  target_sources(measure_test PRIVATE baselines_test.cpp)
endif()
if(HEAPHAMMER_SANITIZE STREQUAL "address")
  target_sources(measure_test PRIVATE leak_check_test.cpp)
endif()
if(TARGET trial-boehm)
  target_sources(measure_test PRIVATE boehm_test.cpp)
  add_dependencies(measure_test trial-boehm)
endif()
