cmake_minimum_required(VERSION 3.25)
project(heaphammer VERSION 0.1.0 LANGUAGES C CXX)

option(HEAPHAMMER_HARNESS "Build the workloads and the heaphammer command, not only the heap" ${PROJECT_IS_TOP_LEVEL})
option(HEAPHAMMER_INSTALL "Install the heap as a CMake package, and the command if it is built" ${PROJECT_IS_TOP_LEVEL})
option(HEAPHAMMER_TESTS "Build the tests" OFF)
option(HEAPHAMMER_CHECKED "Check the heap's preconditions, and catch references that outlive a safepoint" OFF)
option(HEAPHAMMER_NATIVE "Use every instruction of the building machine" OFF)
option(HEAPHAMMER_WERROR "Treat warnings as errors" OFF)
set(HEAPHAMMER_SANITIZE "" CACHE STRING "thread, address (with undefined), or empty")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

if(HEAPHAMMER_HARNESS AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "The command needs Clang: use `cmake --preset release`, or set CMAKE_CXX_COMPILER. "
    "With -DHEAPHAMMER_HARNESS=OFF, GCC builds the heap alone.")
endif()

include(cmake/targets.cmake)

add_subdirectory(allocators)
if(HEAPHAMMER_HARNESS)
  add_subdirectory(workloads)
  add_subdirectory(harness)
endif()
if(HEAPHAMMER_INSTALL)
  include(cmake/install.cmake)
endif()
if(HEAPHAMMER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
