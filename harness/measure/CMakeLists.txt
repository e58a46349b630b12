# heaphammer_child(NAME SOURCES file.. LIBRARIES library..) makes a program that ChildCommand finds, in every flavour.
function(heaphammer_child name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  heaphammer_target(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${HEAPHAMMER_LIBEXEC_DIR})
  heaphammer_install_helper(${name})
endfunction()

heaphammer_library(heaphammer_launch
  SOURCES
    baselines.cpp
    flavour.cpp
    user_allocator.cpp
  PUBLIC heaphammer_plugin heaphammer_support ${CMAKE_DL_LIBS})

heaphammer_library(heaphammer_measure UNTIMED
  SOURCES
    conditions.cpp
    contenders.cpp
    definition.cpp
    heap_setup.cpp
    hotspot.cpp
    huge_pages.cpp
    machine.cpp
    outcome.cpp
    revision.cpp
    source_work.cpp
    trial.cpp
    trial_runner.cpp
    work.cpp
  PUBLIC heaphammer_command heaphammer_launch heaphammer_workloads
  PRIVATE nlohmann_json::nlohmann_json)

foreach(class Ast Blobs HashMap Main Orders Program Queue Reference Snapshots Splay)
  configure_file(${PROJECT_SOURCE_DIR}/scripts/peers/${class}.java ${HEAPHAMMER_SHARE_DIR}/peers/${class}.java COPYONLY)
endforeach()

# What a user's workload is compiled against. The build tree has links where an installation has copies.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/heaphammer)
foreach(folder allocators workloads harness)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/include/heaphammer/${folder} SYMBOLIC)
endforeach()

add_subdirectory(child)
add_subdirectory(command)
