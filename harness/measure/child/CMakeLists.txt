heaphammer_library(heaphammer_passes
  SOURCES
    passes.cpp
    serve.cpp
  PUBLIC heaphammer_measure)

heaphammer_child(trial
  SOURCES
    backend_subject.cpp
    heap_subject.cpp
    malloc_subject.cpp
    trial_main.cpp
  LIBRARIES heaphammer_passes)

find_path(BOEHM_INCLUDE_DIR gc.h)
find_library(BOEHM_LIBRARY gc)
if(BOEHM_INCLUDE_DIR AND BOEHM_LIBRARY AND NOT HEAPHAMMER_SANITIZE)
  heaphammer_child(trial-boehm SOURCES boehm_main.cpp LIBRARIES heaphammer_passes ${BOEHM_LIBRARY})
  target_include_directories(trial-boehm SYSTEM PRIVATE ${BOEHM_INCLUDE_DIR})
endif()
