heaphammer_library(heaphammer_command UNTIMED
  SOURCES
    command_runner.cpp
    program_file.cpp
    reference.cpp
    shim_setup.cpp
    supervision.cpp
    verdict.cpp
  PUBLIC heaphammer_support)

# Commands run only in the plain flavour.
if(HEAPHAMMER_SANITIZE)
  return()
endif()

heaphammer_child(supervisor SOURCES supervisor/process_tree.cpp supervisor/malloc_tracker.cpp supervisor/supervisor_main.cpp)
# It starts once for every run, and loading the C++ library would double what that costs.
target_link_options(supervisor PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections)
add_dependencies(heaphammer_command supervisor)

add_subdirectory(preload)

# The `programs` preset and its inputs.
foreach(file sweeps/programs.toml programs/history.sh programs/orders.sql programs/word_count.cpp)
  configure_file(${PROJECT_SOURCE_DIR}/scripts/${file} ${HEAPHAMMER_SHARE_DIR}/${file} COPYONLY)
endforeach()
