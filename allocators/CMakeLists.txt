heaphammer_library(heaphammer_platform SOURCES platform/units.cpp)
