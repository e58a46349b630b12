find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

heaphammer_test(scenario_test
  SOURCES
    advice_test.cpp
    counting_test.cpp
    escape_test.cpp
    examples_test.cpp
    hotspot_test.cpp
    java_test.cpp
    language_test.cpp
    life_test.cpp
    mistakes_test.cpp
    steps_test.cpp
    threads_test.cpp
    workload_test.cpp
  LIBRARIES heaphammer_scenario fmt::fmt nlohmann_json::nlohmann_json)

# Built only on request: see docs/scenarios.md. It compiles the interpreter again, with coverage.
if(HEAPHAMMER_SANITIZE STREQUAL "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(fuzzed_sources "")
  foreach(library heaphammer_language heaphammer_scenario)
    get_target_property(sources ${library} SOURCES)
    list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/workloads/scenario/)
    list(APPEND fuzzed_sources ${sources})
  endforeach()
  add_executable(scenario_fuzzer EXCLUDE_FROM_ALL fuzzer.cpp ${fuzzed_sources})
  heaphammer_target(scenario_fuzzer)
  target_compile_options(scenario_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(scenario_fuzzer PRIVATE heaphammer_heap fmt::fmt -fsanitize=fuzzer)
  set_target_properties(scenario_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HEAPHAMMER_BIN_DIR})
endif()
