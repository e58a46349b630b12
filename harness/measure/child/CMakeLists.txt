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

add_library(trial_objects OBJECT
  called_sources.cpp
  called_subject.cpp
  counted_subject.cpp
  heap_subject.cpp
  inlined_subject.cpp
  malloc_subject.cpp
  probed_heap_subject.cpp
  trial_main.cpp)
heaphammer_target(trial_objects)
target_link_libraries(trial_objects PUBLIC heaphammer_passes)
# A sanitizer has an mmap of its own, and no malloc runs under one.
if(NOT HEAPHAMMER_SANITIZE)
  target_sources(trial_objects PRIVATE huge_mappings.cpp)
endif()
# Each subject compiles every workload, so they are built in groups that take about as long as each other.
set_target_properties(trial_objects PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(heap_subject.cpp probed_heap_subject.cpp trial_main.cpp PROPERTIES UNITY_GROUP heap)
set_source_files_properties(called_sources.cpp called_subject.cpp counted_subject.cpp inlined_subject.cpp
  malloc_subject.cpp PROPERTIES UNITY_GROUP native)

# A user's workload may call any of the heap's functions.
function(heaphammer_export_heap program)
  set(libraries heaphammer_backends heaphammer_heap heaphammer_objects heaphammer_platform heaphammer_plugin)
  foreach(library IN LISTS libraries)
    target_link_libraries(${program} PRIVATE $<TARGET_OBJECTS:${library}>)
  endforeach()
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
endfunction()

# This one exports nothing, since a plugin that the user built may hold its own version of our code.
heaphammer_child(trial LIBRARIES trial_objects)
heaphammer_child(trial-exporting LIBRARIES trial_objects)
heaphammer_export_heap(trial-exporting)
add_dependencies(trial trial-exporting)

find_path(BOEHM_INCLUDE_DIR gc.h)
find_library(BOEHM_LIBRARY gc)
if(BOEHM_INCLUDE_DIR AND BOEHM_LIBRARY AND NOT HEAPHAMMER_SANITIZE)
  heaphammer_child(trial-boehm SOURCES boehm_main.cpp LIBRARIES heaphammer_passes ${BOEHM_LIBRARY})
  heaphammer_export_heap(trial-boehm)
  target_include_directories(trial-boehm SYSTEM PRIVATE ${BOEHM_INCLUDE_DIR})
endif()
