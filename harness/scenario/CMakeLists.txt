heaphammer_library(heaphammer_scenario_output UNTIMED
  SOURCES
    collection_story.cpp
    json_report.cpp
    layout_report.cpp
    scenario_report.cpp
    step_story.cpp
  PUBLIC heaphammer_scenario
  PRIVATE heaphammer_measure heaphammer_report fmt::fmt nlohmann_json::nlohmann_json)
