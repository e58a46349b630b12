find_package(TBB 2021.5 REQUIRED)
find_package(Threads REQUIRED)

# See platform/tbb_boundary.h for why this one is never sanitized. Optimising keeps oneTBB's inline functions from being
# shared with instrumented files.
add_library(heaphammer_tbb_boundary STATIC platform/tbb_boundary.cpp)
heaphammer_target(heaphammer_tbb_boundary UNSANITIZED)
target_compile_options(heaphammer_tbb_boundary PRIVATE -O2)
target_link_libraries(heaphammer_tbb_boundary PRIVATE TBB::tbb)

heaphammer_library(heaphammer_platform
  SOURCES
    platform/reservation.cpp
    platform/threads.cpp
    platform/units.cpp
  PUBLIC Threads::Threads
  PRIVATE heaphammer_tbb_boundary)
# Public, because it changes the layout of references.
target_compile_definitions(heaphammer_platform PUBLIC $<$<BOOL:${HEAPHAMMER_CHECKED}>:HEAPHAMMER_CHECKED>)

heaphammer_library(heaphammer_backends
  SOURCES
    backends/catalog.cpp
    backends/chunk_pool.cpp
    backends/lab_freelist.cpp
    backends/lab_freelist_releasing.cpp
    backends/lock_free_pool.cpp
    backends/locked_pool.cpp
    backends/tlab.cpp
  PUBLIC heaphammer_platform)
