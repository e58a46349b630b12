heaphammer_test(allocators_test
  SOURCES
    objects/layout_test.cpp
    platform/caches_test.cpp
    platform/reservation_test.cpp
    platform/suggestion_test.cpp
    platform/threads_test.cpp
    platform/units_test.cpp
  LIBRARIES heaphammer_platform)

# These make no Heap.
heaphammer_test(heap_parts_test
  SOURCES
    collectors/collectors_test.cpp
    heap/policy/collection_rules_test.cpp
    heap/policy/sizing_policy_test.cpp
    heap/policy/tenuring_policy_test.cpp
  LIBRARIES heaphammer_heap)

heaphammer_test(heap_test
  SOURCES
    backends/backends_test.cpp
    backends/pools_test.cpp
    heap/aliasing_test.cpp
    heap/barrier_test.cpp
    heap/classes_test.cpp
    heap/locks_test.cpp
    heap/mutator_test.cpp
    heap/policy_test.cpp
    heap/references_test.cpp
    heap/safepoint_test.cpp
    heap/sizing_test.cpp
    heap/type_safety_test.cpp
  LIBRARIES heaphammer_heap heaphammer_plugin nlohmann_json::nlohmann_json)

# The diagnostics have no fast paths to inline.
set(test_optimisation -O0)
add_subdirectory(heap/diagnostics)
