heaphammer_library(heaphammer_support
  SOURCES
    compile_cache.cpp
    duration.cpp
    installation.cpp
    json_text.cpp
    process.cpp
  PUBLIC heaphammer_platform fmt::fmt
  PRIVATE Boost::headers)
