find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(support)
add_subdirectory(measure)
add_subdirectory(stress)
# Sanitized flavours supply only the child processes; the command itself always comes from the plain build.
if(NOT HEAPHAMMER_SANITIZE)
  add_subdirectory(check)
  add_subdirectory(record)
  add_subdirectory(report)
  add_subdirectory(sweep)
  add_subdirectory(cli)
endif()
