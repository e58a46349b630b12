# The bitcode comes from the Clang that builds the project, and only the same release of LLVM is sure to read it.
# LLVM's CMake package is not used, since it demands libraries that the shared libLLVM does not need.
string(REGEX MATCH "^[0-9]+" clang_major ${CMAKE_CXX_COMPILER_VERSION})
file(REAL_PATH ${CMAKE_CXX_COMPILER} compiler)
cmake_path(GET compiler PARENT_PATH compiler_folder)
set(llvm_roots ${compiler_folder}/.. /usr/lib/llvm-${clang_major})
find_path(HEAPHAMMER_LLVM_INCLUDE_DIR llvm/IR/Module.h HINTS ${llvm_roots} PATH_SUFFIXES include REQUIRED)
find_library(HEAPHAMMER_LLVM_LIBRARY LLVM-${clang_major} HINTS ${llvm_roots} PATH_SUFFIXES lib REQUIRED)

heaphammer_child(check-instrument
  SOURCES
    assembly.cpp
    atomics.cpp
    emit.cpp
    exports.cpp
    hooks.cpp
    imports.cpp
    instructions.cpp
    instrument_main.cpp
    intrinsics.cpp
    libatomic.cpp
    library.cpp
    load.cpp
    names.cpp
    normal_paths.cpp
    optimise.cpp
    passes.cpp
    resolve.cpp
    source_map.cpp
    thread_locals.cpp
  LIBRARIES heaphammer_support ${HEAPHAMMER_LLVM_LIBRARY})
target_include_directories(check-instrument SYSTEM PRIVATE ${HEAPHAMMER_LLVM_INCLUDE_DIR})
# LLVM's headers are slow to compile, and nearly all the running time is spent in its library.
set_target_properties(check-instrument PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(check-instrument PRIVATE -O0)

# The built-in backends, from the sources that ship, taken to bitcode in the same two steps as a plugin.
get_target_property(shipped heaphammer_backends SOURCES)
list(APPEND shipped platform/reservation.cpp platform/units.cpp)
list(TRANSFORM shipped PREPEND "-include${PROJECT_SOURCE_DIR}/allocators/")
set(flags ${HEAPHAMMER_SHARE_DIR}/check/bitcode.flags)
set(backends ${HEAPHAMMER_SHARE_DIR}/check/backends.bc)
set(compile ${CMAKE_CXX_COMPILER} -std=c++20 -O2 -mcx16)
configure_file(bitcode.flags ${flags} COPYONLY)
add_custom_command(OUTPUT ${backends}
  COMMAND ${compile} -E -I${PROJECT_SOURCE_DIR} ${shipped} ${CMAKE_CURRENT_SOURCE_DIR}/builtin_adapter.cpp
    -MD -MF backends.d -MT ${backends} -o backends.ii
  COMMAND ${compile} @${flags} backends.ii -o ${backends}
  DEPENDS ${flags}
  DEPFILE backends.d
  VERBATIM)
add_custom_target(check-backends DEPENDS ${backends})
