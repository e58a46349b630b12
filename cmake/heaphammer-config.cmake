# Read by find_package(heaphammer). Link to heaphammer::heap.
include(CMakeFindDependencyMacro)
find_dependency(TBB 2021.5)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/heaphammer-targets.cmake")
