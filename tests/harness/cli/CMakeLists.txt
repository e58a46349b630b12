heaphammer_test(cli_test
  SOURCES
    layout_command_test.cpp
    own_files_test.cpp
    plugin_commands_test.cpp
    scenario_command_test.cpp
    sweep_commands_test.cpp
    usage_test.cpp
  LIBRARIES heaphammer_measure heaphammer_scenario_output nlohmann_json::nlohmann_json
  DEPENDS heaphammer
  # No sanitizer can start under `ulimit -v`. A checked command compiles a user's workload for a checked trial.
  IF_SANITIZED *-*.ALimitOfTheMachine*:*.AThreadThatTheKernelRefuses*:*.AUsersWorkload*)
