find_package(tomlplusplus REQUIRED)

heaphammer_library(heaphammer_sweep
  SOURCES
    execute.cpp
    plan.cpp
    progress.cpp
    results_folder.cpp
    sweep.cpp
    sweep_file.cpp
  PUBLIC heaphammer_report
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

foreach(preset full.toml quick.toml)
  configure_file(${PROJECT_SOURCE_DIR}/scripts/sweeps/${preset} ${HEAPHAMMER_SHARE_DIR}/sweeps/${preset} COPYONLY)
endforeach()
