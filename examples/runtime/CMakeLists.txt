# A runtime on heaphammer's heap. It takes an installed heaphammer, or else fetches one:
#   cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
#   cmake -B build -DHEAPHAMMER_GIT_URL=URL
cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
project(runtime LANGUAGES CXX)

set(HEAPHAMMER_GIT_URL "" CACHE STRING "Where to fetch heaphammer from, instead of finding it")
set(HEAPHAMMER_GIT_TAG main CACHE STRING "The branch, tag or commit to fetch")

if(HEAPHAMMER_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(heaphammer GIT_REPOSITORY ${HEAPHAMMER_GIT_URL} GIT_TAG ${HEAPHAMMER_GIT_TAG})
  FetchContent_MakeAvailable(heaphammer)
else()
  find_package(heaphammer 0.1 REQUIRED)
endif()

add_executable(runtime runtime.cpp)
target_link_libraries(runtime PRIVATE heaphammer::heap)
