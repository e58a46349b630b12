find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# heaphammer_test(NAME SOURCES file.. [LIBRARIES library..] [DEPENDS target..]) makes one test program.
# It runs from bin/, so it finds helpers as the command does. RapidCheck's seed is fixed; set RC_PARAMS to vary it.
function(heaphammer_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;DEPENDS")
  add_executable(${name} ${arg_SOURCES})
  heaphammer_target(${name})
  target_compile_definitions(${name} PRIVATE HEAPHAMMER_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main rapidcheck)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HEAPHAMMER_BIN_DIR})
  # Optimising test bodies costs more time than it saves.
  target_compile_options(${name} PRIVATE -O0)
  if(arg_DEPENDS)
    add_dependencies(${name} ${arg_DEPENDS})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES ENVIRONMENT_MODIFICATION "RC_PARAMS=string_prepend:seed=1 ")
endfunction()

add_subdirectory(allocators)
if(HEAPHAMMER_HARNESS)
  add_subdirectory(workloads)
  add_subdirectory(harness)
endif()

if(HEAPHAMMER_HARNESS AND HEAPHAMMER_INSTALL AND NOT HEAPHAMMER_SANITIZE)
  add_test(NAME Install.WorksFromAnotherPrefix
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER})
endif()
