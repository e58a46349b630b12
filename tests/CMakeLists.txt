find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

if(HEAPHAMMER_SANITIZE)
  set(property_cases 30)
else()
  set(property_cases 100)
endif()

# The libraries' headers take much of a test's compile time, so the unoptimised tests share one precompiled copy.
# A test that is compiled for other processor features, or at a fixed address, must set DISABLE_PRECOMPILE_HEADERS.
file(CONFIGURE OUTPUT test_headers.cpp CONTENT "")
add_executable(test_headers EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/test_headers.cpp)
heaphammer_target(test_headers)
target_compile_options(test_headers PRIVATE -O0)
target_link_libraries(test_headers PRIVATE GTest::gmock GTest::gtest_main nlohmann_json::nlohmann_json rapidcheck)
target_precompile_headers(test_headers PRIVATE
  <algorithm> <chrono> <condition_variable> <filesystem> <fstream> <random> <ranges> <thread>
  <gmock/gmock.h> <nlohmann/json.hpp> <rapidcheck/gtest.h>)

# heaphammer_test(NAME SOURCES file.. [LIBRARIES library..] [DEPENDS target..] [IF_SANITIZED filter]) makes one test
# program, of which a sanitized build runs only what the GoogleTest filter admits.
# It runs from bin/, so it finds helpers as the command does. RapidCheck's seed is fixed; set RC_PARAMS to vary it.
function(heaphammer_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "IF_SANITIZED" "SOURCES;LIBRARIES;DEPENDS")
  add_executable(${name} ${arg_SOURCES})
  heaphammer_target(${name})
  target_compile_definitions(${name} PRIVATE HEAPHAMMER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main rapidcheck)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HEAPHAMMER_BIN_DIR} UNITY_BUILD ON)
  target_compile_options(${name} PRIVATE ${test_optimisation})
  if(test_optimisation STREQUAL "-O0" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    target_precompile_headers(${name} REUSE_FROM test_headers)
  endif()
  if(arg_DEPENDS)
    add_dependencies(${name} ${arg_DEPENDS})
  endif()
  if(HEAPHAMMER_SANITIZE AND arg_IF_SANITIZED)
    set(filter TEST_FILTER ${arg_IF_SANITIZED})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES ${filter}
    PROPERTIES LABELS ${name} ENVIRONMENT_MODIFICATION "RC_PARAMS=string_prepend:seed=1 max_success=${property_cases} ")
endfunction()

# heaphammer_fuzzer(NAME SOURCES file.. [LIBRARIES library..] [FUZZES library..] [ARGUMENTS argument..]) makes a
# libFuzzer program in the address build. It compiles the sources of the libraries in FUZZES again, with coverage.
# With ARGUMENTS it is also a short test. Without them it is built only on request.
function(heaphammer_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;FUZZES;ARGUMENTS")
  if(NOT HEAPHAMMER_SANITIZE STREQUAL "address" OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    return()
  endif()
  add_executable(${name} ${arg_SOURCES})
  foreach(library IN LISTS arg_FUZZES)
    get_target_property(folder ${library} SOURCE_DIR)
    get_target_property(sources ${library} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/)
    target_sources(${name} PRIVATE ${sources})
  endforeach()
  heaphammer_target(${name})
  target_compile_options(${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} -fsanitize=fuzzer)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  if(arg_ARGUMENTS)
    add_test(NAME Fuzz.${name} COMMAND ${name} -seed=1 ${arg_ARGUMENTS})
  else()
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

# The heap's fast paths are inlined into its users' code, so its tests are optimised as that is. Elsewhere, optimising a
# test's body costs more time than it saves.
if(HEAPHAMMER_SANITIZE)
  set(test_optimisation -O0)
else()
  set(test_optimisation -O2)
endif()
add_subdirectory(allocators)
set(test_optimisation -O0)
if(HEAPHAMMER_HARNESS)
  add_subdirectory(workloads)
  add_subdirectory(harness)
endif()

if(HEAPHAMMER_HARNESS AND NOT HEAPHAMMER_SANITIZE)
  add_subdirectory(docs)
  add_test(NAME Scripts.AskAptAndSlurmForTheRightThings COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts)
endif()
if(HEAPHAMMER_HARNESS AND HEAPHAMMER_INSTALL AND NOT HEAPHAMMER_SANITIZE)
  add_test(NAME Install.WorksFromAnotherPrefix
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
endif()
