find_package(fmt REQUIRED)

# From a file's text to the instructions that the interpreter runs.
heaphammer_library(heaphammer_language
  SOURCES
    checker.cpp
    class_code.cpp
    class_reader.cpp
    declarations.cpp
    escape_analysis.cpp
    expressions.cpp
    inlining.cpp
    lexer.cpp
    literals.cpp
    method_builder.cpp
    names.cpp
    placement.cpp
    points_to.cpp
    program.cpp
    statements.cpp
    timing_dependence.cpp
    value.cpp
  PUBLIC heaphammer_objects heaphammer_platform
  PRIVATE fmt::fmt)

heaphammer_library(heaphammer_scenario
  SOURCES
    advice.cpp
    class_map.cpp
    counted_store.cpp
    inspection.cpp
    run.cpp
    step_recorder.cpp
    turns.cpp
    workload.cpp
  PUBLIC heaphammer_heap heaphammer_language
  PRIVATE fmt::fmt)
