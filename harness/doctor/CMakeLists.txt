heaphammer_library(heaphammer_doctor
  SOURCES
    diagnosis.cpp
    host.cpp
    noise.cpp
    software.cpp
  PUBLIC heaphammer_measure
  PRIVATE nlohmann_json::nlohmann_json)
# Only the noise probe is timed, and only against itself.
target_compile_options(heaphammer_doctor PRIVATE -O0)
