# Static, since a switch of fibers is too short to go through the PLT.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost CONFIG REQUIRED COMPONENTS context)

# The workers are one set of objects, linked with and without ThreadSanitizer. Plugins call their exported hooks.
add_library(heaphammer_check_worker OBJECT
  machine/address_space.cpp
  machine/client.cpp
  machine/hooks_access.cpp
  machine/hooks_heap.cpp
  machine/hooks_locks.cpp
  machine/hooks_threads.cpp
  machine/machine.cpp
  machine/private_heap.cpp
  machine/race_detector.cpp
  machine/signals.cpp
  search/examiner.cpp
  search/execution.cpp
  search/execution_progress.cpp
  search/generator.cpp
  search/narrate.cpp
  search/probe.cpp
  search/search.cpp
  search/shrink.cpp
  search/strategies.cpp
  search/worker_main.cpp)
heaphammer_target(heaphammer_check_worker)
set_target_properties(heaphammer_check_worker PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(heaphammer_check_worker PUBLIC Boost::context fmt::fmt heaphammer_plugin ${CMAKE_DL_LIBS})
foreach(worker check-plain check-sanitized)
  heaphammer_child(${worker} LIBRARIES heaphammer_check_worker)
  target_link_options(${worker} PRIVATE "LINKER:--export-dynamic-symbol=__wrap_*")
endforeach()
target_link_options(check-sanitized PRIVATE -fsanitize=thread)

add_subdirectory(contract)
add_subdirectory(binary)

# The built-in backends, from the sources that ship, taken as far as `check` takes a plugin before it adds its hooks.
get_target_property(shipped heaphammer_backends SOURCES)
list(APPEND shipped platform/reservation.cpp platform/units.cpp)
list(TRANSFORM shipped PREPEND "-include${PROJECT_SOURCE_DIR}/allocators/")
set(flags ${HEAPHAMMER_SHARE_DIR}/check/instrument.flags)
set(backends ${HEAPHAMMER_SHARE_DIR}/check/backends.ll)
configure_file(instrument.flags ${flags} COPYONLY)
configure_file(exports.map ${HEAPHAMMER_SHARE_DIR}/check/exports.map COPYONLY)
add_custom_command(OUTPUT ${backends}
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 @${flags} -gline-tables-only -S -emit-llvm -Xclang -disable-llvm-passes
    -I${PROJECT_SOURCE_DIR} ${shipped} ${CMAKE_CURRENT_SOURCE_DIR}/machine/builtin_adapter.cpp
    -MD -MF backends.d -o ${backends}
  DEPENDS ${flags}
  DEPFILE backends.d
  VERBATIM)
add_custom_target(check-backends DEPENDS ${backends})

heaphammer_library(heaphammer_check
  SOURCES
    driver/binary_check.cpp
    driver/binary_plan.cpp
    driver/check.cpp
    driver/instrument.cpp
    driver/places.cpp
    driver/rewrite.cpp
    driver/source_check.cpp
    driver/token.cpp
    driver/verdict.cpp
  PUBLIC heaphammer_support
  PRIVATE Boost::headers heaphammer_backends heaphammer_check_contract heaphammer_launch nlohmann_json::nlohmann_json)
# It only waits for other programs.
target_compile_options(heaphammer_check PRIVATE -O0)
add_custom_target(check-workers DEPENDS check-plain check-sanitized check-binary check-backends)
