find_package(fmt REQUIRED)

set(language_sources
  checker.cpp
  declarations.cpp
  expressions.cpp
  lexer.cpp
  method_builder.cpp
  names.cpp
  program.cpp
  statements.cpp
  value.cpp)
heaphammer_library(heaphammer_language SOURCES ${language_sources} PUBLIC heaphammer_objects heaphammer_platform PRIVATE fmt::fmt)

heaphammer_library(heaphammer_scenario
  SOURCES
    class_map.cpp
    counted_store.cpp
    inspection.cpp
    run.cpp
    workload.cpp
  PUBLIC heaphammer_heap heaphammer_language
  PRIVATE fmt::fmt)
