find_package(zstd REQUIRED)

heaphammer_library(heaphammer_trace
  SOURCES
    file.cpp
    overhead.cpp
    profile.cpp
    reader.cpp
    script.cpp
    script_compiler.cpp
    writer.cpp
  PUBLIC heaphammer_objects heaphammer_platform zstd::libzstd_shared)
