heaphammer_test(cli_test
  SOURCES
    sweep_commands_test.cpp
  LIBRARIES heaphammer_measure
  DEPENDS heaphammer)
