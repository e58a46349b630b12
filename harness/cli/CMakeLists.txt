find_package(CLI11 REQUIRED)

add_executable(heaphammer
  check_command.cpp
  doctor_command.cpp
  gate_command.cpp
  layout_command.cpp
  list_command.cpp
  main.cpp
  scenario_command.cpp
  record_command.cpp
  settings.cpp
  stress_command.cpp
  sweep_commands.cpp)
heaphammer_target(heaphammer)
target_compile_definitions(heaphammer PRIVATE HEAPHAMMER_VERSION="${PROJECT_VERSION}")
# Nothing here is timed, and CLI11 takes twice as long to compile with optimisation.
target_compile_options(heaphammer PRIVATE -O0)
target_link_libraries(heaphammer PRIVATE
  CLI11::CLI11
  heaphammer_check
  heaphammer_doctor
  heaphammer_gate
  heaphammer_record
  heaphammer_stress
  heaphammer_scenario_output
  heaphammer_support
  heaphammer_sweep)
add_dependencies(heaphammer stress trial)
if(TARGET trial-boehm)
  add_dependencies(heaphammer trial-boehm)
endif()
set_target_properties(heaphammer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HEAPHAMMER_COMMAND_DIR})
