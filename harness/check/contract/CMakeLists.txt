# The malloc interface, for the checkers of source and of binaries alike. Neither wants it sanitized: one judges races
# itself, and the other runs under the malloc on trial.
add_library(heaphammer_check_contract STATIC
  block_contents.cpp
  call_generator.cpp
  edge_cases.cpp
  malloc_call.cpp
  malloc_contract.cpp)
heaphammer_target(heaphammer_check_contract UNSANITIZED)
set_target_properties(heaphammer_check_contract PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(heaphammer_check_contract PRIVATE fmt::fmt)
