find_package(fmt REQUIRED)

# From a file's text to the instructions that the interpreter runs.
heaphammer_library(heaphammer_language
  SOURCES
    checker.cpp
    declarations.cpp
    escape_analysis.cpp
    expressions.cpp
    lexer.cpp
    method_builder.cpp
    names.cpp
    placement.cpp
    points_to.cpp
    program.cpp
    statements.cpp
    value.cpp
  PUBLIC heaphammer_objects heaphammer_platform
  PRIVATE fmt::fmt)

heaphammer_library(heaphammer_scenario
  SOURCES
    class_map.cpp
    counted_store.cpp
    inspection.cpp
    run.cpp
    workload.cpp
  PUBLIC heaphammer_heap heaphammer_language
  PRIVATE fmt::fmt)
