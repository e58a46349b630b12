find_package(TBB 2021.6 REQUIRED)
find_package(Threads REQUIRED)

# See platform/tbb_boundary.h for why this one is never sanitized. Optimising keeps oneTBB's inline functions from being
# shared with instrumented files.
add_library(heaphammer_tbb_boundary STATIC platform/tbb_boundary.cpp)
heaphammer_target(heaphammer_tbb_boundary UNSANITIZED)
target_compile_options(heaphammer_tbb_boundary PRIVATE -O2)
target_link_libraries(heaphammer_tbb_boundary PRIVATE TBB::tbb)

heaphammer_library(heaphammer_platform
  SOURCES
    platform/caches.cpp
    platform/cores.cpp
    platform/reservation.cpp
    platform/suggestion.cpp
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

# Apart from the built-in backends, whose sources `check` compiles as it does a plugin's.
heaphammer_library(heaphammer_plugin
  SOURCES
    backends/plugin.cpp
    backends/plugin_backend.cpp
  PUBLIC heaphammer_platform ${CMAKE_DL_LIBS})

heaphammer_library(heaphammer_objects
  SOURCES objects/class_table.cpp objects/mark_word_decoding.cpp
  PUBLIC heaphammer_platform)

heaphammer_library(heaphammer_collectors
  SOURCES
    collectors/collectors.cpp
    collectors/gang.cpp
    collectors/generations.cpp
    collectors/sweeper.cpp
    collectors/work_exchange.cpp
    collectors/work_stack.cpp
  PUBLIC heaphammer_backends heaphammer_objects)

heaphammer_library(heaphammer_heap
  SOURCES
    heap/classes/class_registry.cpp
    heap/collection/driver.cpp
    heap/collection/fallback_allocator.cpp
    heap/collection/idle_timer.cpp
    heap/collection/old_generation.cpp
    heap/diagnostics/diagnostics.cpp
    heap/diagnostics/full_collection_watch.cpp
    heap/diagnostics/gc_log.cpp
    heap/diagnostics/heap_dumper.cpp
    heap/diagnostics/histogram.cpp
    heap/diagnostics/hprof.cpp
    heap/diagnostics/hprof_classes.cpp
    heap/diagnostics/hprof_stream.cpp
    heap/diagnostics/inspector.cpp
    heap/diagnostics/object_graph.cpp
    heap/diagnostics/retention.cpp
    heap/diagnostics/statistics.cpp
    heap/diagnostics/verifier.cpp
    heap/flags.cpp
    heap/heap.cpp
    heap/heap_view.cpp
    heap/locks/monitor.cpp
    heap/locks/synchronizer.cpp
    heap/options.cpp
    heap/policy/adaptive_sizing.cpp
    heap/policy/collection_costs.cpp
    heap/policy/collection_rules.cpp
    heap/policy/heap_growth.cpp
    heap/policy/sizing.cpp
    heap/policy/survival.cpp
    heap/policy/tenuring_policy.cpp
    heap/spaces/eden.cpp
    heap/spaces/footprint.cpp
    heap/spaces/spaces.cpp
    heap/threads/allocation_window.cpp
    heap/threads/global_roots.cpp
    heap/threads/mutator_core.cpp
    heap/threads/mutator_thread.cpp
    heap/threads/safepoint.cpp
    heap/threads/world.cpp
  PUBLIC heaphammer_collectors)
add_library(heaphammer::heap ALIAS heaphammer_heap)
