add_executable(heaphammer-costs costs.cpp)
heaphammer_target(heaphammer-costs)
target_link_libraries(heaphammer-costs PRIVATE heaphammer_heap fmt::fmt)
set_target_properties(heaphammer-costs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HEAPHAMMER_BIN_DIR})
