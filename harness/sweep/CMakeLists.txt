find_package(tomlplusplus REQUIRED)

heaphammer_library(heaphammer_sweep UNTIMED
  SOURCES
    execute.cpp
    journal.cpp
    merge.cpp
    origin.cpp
    plan.cpp
    progress.cpp
    publish.cpp
    ranges.cpp
    results_folder.cpp
    rounds.cpp
    smallest_heap.cpp
    sweep.cpp
    sweep_file.cpp
    trial_file.cpp
  PUBLIC heaphammer_report
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

foreach(preset buffer-size fragmentation full heap-size ordinary ordinary-tight peers quick sanitized scaling)
  configure_file(${PROJECT_SOURCE_DIR}/scripts/sweeps/${preset}.toml ${HEAPHAMMER_SHARE_DIR}/sweeps/${preset}.toml
    COPYONLY)
endforeach()
