heaphammer_library(heaphammer_support
  SOURCES
    compile_cache.cpp
    installation.cpp
    process.cpp
  PUBLIC heaphammer_platform fmt::fmt)
