find_package(Boost CONFIG REQUIRED)
find_package(tomlplusplus REQUIRED)

add_subdirectory(contract)

heaphammer_library(heaphammer_check
  SOURCES
    driver/accepted.cpp
    driver/binary_check.cpp
    driver/binary_plan.cpp
    driver/check.cpp
    driver/compile.cpp
    driver/compile_bitcode.cpp
    driver/compile_progress.cpp
    driver/compile_units.cpp
    driver/places.cpp
    driver/source_check.cpp
    driver/summary.cpp
    driver/token.cpp
    driver/verdict.cpp
    driver/workers.cpp
  PUBLIC heaphammer_support
  PRIVATE Boost::headers heaphammer_backends heaphammer_check_contract heaphammer_launch nlohmann_json::nlohmann_json
    tomlplusplus::tomlplusplus)
# It only waits for other programs.
target_compile_options(heaphammer_check PRIVATE -O0)

# No sanitizer's runtime can share a process with a subject. The `undefined` preset checks the workers without one.
if(HEAPHAMMER_SANITIZE)
  return()
endif()

add_subdirectory(binary)
add_subdirectory(instrument)

# heaphammer_worker_objects(NAME source..) is one translation unit of the workers. They are not position-independent,
# because the kernel would put them where the subject goes. Vectorising their straight-line code only slows it.
function(heaphammer_worker_objects name)
  add_library(${name} OBJECT ${ARGN})
  heaphammer_target(${name})
  set_target_properties(${name} PROPERTIES UNITY_BUILD_BATCH_SIZE 0 POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PUBLIC -fno-pie -mno-red-zone PRIVATE -fno-slp-vectorize)
  target_link_libraries(${name} PUBLIC Boost::headers fmt::fmt heaphammer_check_contract ${CMAKE_DL_LIBS})
  target_link_options(${name} INTERFACE -no-pie)
endfunction()

# All that one execution runs through, so that the compiler sees it whole.
heaphammer_worker_objects(heaphammer_check_machine
  clients/allocator_client.cpp
  clients/plugin_client.cpp
  clients/subject.cpp
  hooks/containers.cpp
  hooks/heap.cpp
  hooks/instructions.cpp
  hooks/locks.cpp
  hooks/pages.cpp
  hooks/strings.cpp
  hooks/system.cpp
  hooks/threads.cpp
  hooks/time.cpp
  hooks/waits.cpp
  machine/accesses.cpp
  machine/address.cpp
  machine/atomics.cpp
  machine/chooser.cpp
  machine/event_log.cpp
  machine/held_map.cpp
  machine/machine.cpp
  machine/mappings.cpp
  machine/memory.cpp
  machine/memory_model.cpp
  machine/private_heap.cpp
  machine/process.cpp
  machine/sanitizer_judge.cpp
  machine/scheduler.cpp
  machine/seq_cst_order.cpp
  machine/shadow.cpp
  machine/signals.cpp
  machine/threads.cpp
  search/enumeration.cpp
  search/execution.cpp
  search/execution_progress.cpp
  search/exhaustion.cpp
  search/sampler.cpp
  search/strategies.cpp)

heaphammer_worker_objects(heaphammer_check_worker
  clients/allocator_execution.cpp
  clients/generator.cpp
  clients/generator_malloc.cpp
  clients/growth.cpp
  clients/malloc_client.cpp
  clients/probe.cpp
  worker/budget.cpp
  worker/finding_log.cpp
  worker/narrate.cpp
  worker/relevance.cpp
  worker/search_allocator.cpp
  worker/search_program.cpp
  worker/shrink.cpp
  worker/worker_main.cpp)

# The workers are one set of objects, linked with and without ThreadSanitizer. Subjects call their exported hooks.
foreach(worker check-plain check-sanitized)
  heaphammer_child(${worker} LIBRARIES heaphammer_check_machine heaphammer_check_worker heaphammer_support)
  target_link_options(${worker} PRIVATE
    "LINKER:--export-dynamic-symbol=__wrap_*" "LINKER:--export-dynamic-symbol=heaphammer_*")
endforeach()
target_link_options(check-sanitized PRIVATE -fsanitize=thread)

add_custom_target(check-workers DEPENDS check-plain check-sanitized check-binary check-backends check-instrument)
add_dependencies(heaphammer_check check-workers)
