# The malloc interface, for the checkers of source and of binaries alike.
heaphammer_library(heaphammer_check_contract
  SOURCES
    block_contents.cpp
    call_generator.cpp
    edge_cases.cpp
    malloc_call.cpp
    malloc_contract.cpp
  PRIVATE fmt::fmt)
set_target_properties(heaphammer_check_contract PROPERTIES POSITION_INDEPENDENT_CODE ON)
