heaphammer_library(heaphammer_passes
  SOURCES
    heap_gauge.cpp
    holes.cpp
    latency_instrument.cpp
    malloc_statistics.cpp
    memory_instrument.cpp
    passes.cpp
    pauses.cpp
    probed_source.cpp
    scheduling.cpp
    serve.cpp
  PUBLIC heaphammer_measure)

heaphammer_child(trial
  SOURCES
    called_sources.cpp
    called_subject.cpp
    counted_subject.cpp
    heap_subject.cpp
    inlined_subject.cpp
    malloc_subject.cpp
    probed_heap_subject.cpp
    trial_main.cpp
  LIBRARIES heaphammer_passes)
# Each subject compiles every workload, so they are built in groups that take about as long as each other.
set_target_properties(trial PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(heap_subject.cpp probed_heap_subject.cpp trial_main.cpp PROPERTIES UNITY_GROUP heap)
set_source_files_properties(called_sources.cpp called_subject.cpp counted_subject.cpp inlined_subject.cpp
  malloc_subject.cpp PROPERTIES UNITY_GROUP native)

find_path(BOEHM_INCLUDE_DIR gc.h)
find_library(BOEHM_LIBRARY gc)
if(BOEHM_INCLUDE_DIR AND BOEHM_LIBRARY AND NOT HEAPHAMMER_SANITIZE)
  heaphammer_child(trial-boehm SOURCES boehm_main.cpp LIBRARIES heaphammer_passes ${BOEHM_LIBRARY})
  target_include_directories(trial-boehm SYSTEM PRIVATE ${BOEHM_INCLUDE_DIR})
endif()
