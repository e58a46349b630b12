heaphammer_library(heaphammer_support
  SOURCES
    installation.cpp
    process.cpp
  PUBLIC heaphammer_platform fmt::fmt)
