set(fixtures ${CMAKE_CURRENT_BINARY_DIR}/fixtures)

# command_fixture(NAME EXECUTABLE|SHARED file) builds fixtures/NAME or fixtures/NAME.so.
function(command_fixture name kind source)
  if(kind STREQUAL "EXECUTABLE")
    add_executable(command_${name} ${source})
  else()
    add_library(command_${name} SHARED ${source})
  endif()
  heaphammer_target(command_${name} UNSANITIZED)
  target_compile_options(command_${name} PRIVATE -O0 -fno-builtin)
  set_target_properties(command_${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${fixtures} LIBRARY_OUTPUT_DIRECTORY ${fixtures} OUTPUT_NAME ${name} PREFIX "")
  add_dependencies(command_test command_${name})
endfunction()

heaphammer_test(command_test
  SOURCES
    command_runner_test.cpp
    parts_test.cpp
    shim_test.cpp
  LIBRARIES heaphammer_command)
target_compile_definitions(command_test PRIVATE HEAPHAMMER_FIXTURES="${fixtures}")

command_fixture(other_malloc SHARED other_malloc.cpp)
command_fixture(strict_plugin SHARED strict_plugin.cpp)
foreach(name subject static_subject fixed_subject own_malloc_subject linked_subject)
  command_fixture(${name} EXECUTABLE subject.cpp)
endforeach()
target_link_options(command_static_subject PRIVATE -static)
target_compile_options(command_fixed_subject PRIVATE -fno-pic)
target_link_options(command_fixed_subject PRIVATE -no-pie)
target_compile_definitions(command_own_malloc_subject PRIVATE OWN_MALLOC)
target_link_libraries(command_linked_subject PRIVATE command_other_malloc)
