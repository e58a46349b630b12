add_executable(recorded_program recorded_program.cpp)
heaphammer_target(recorded_program UNSANITIZED)
target_compile_options(recorded_program PRIVATE -O0 -fno-builtin -fsized-deallocation)

add_executable(static_program static_program.cpp)
heaphammer_target(static_program UNSANITIZED)
target_link_options(static_program PRIVATE -static)

add_executable(c_host host.c)
add_executable(host_with_own_operators host.c own_operators.cpp)
set_target_properties(host_with_own_operators PROPERTIES ENABLE_EXPORTS ON)
add_library(own_operators MODULE own_operators.cpp)
add_library(usual_operators MODULE usual_operators.cpp)
set(operator_subjects c_host host_with_own_operators own_operators usual_operators)
foreach(subject IN LISTS operator_subjects)
  heaphammer_target(${subject} UNSANITIZED)
  target_compile_options(${subject} PRIVATE -O0 -fno-builtin $<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)
  target_link_libraries(${subject} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

heaphammer_test(record_test
  SOURCES
    address_map_test.cpp
    record_test.cpp
    ring_test.cpp
  LIBRARIES heaphammer_measure heaphammer_record nlohmann_json::nlohmann_json
  DEPENDS heaphammer recorded_program static_program ${operator_subjects}
  # It preloads other mallocs into the command.
  IF_SANITIZED *-*.SeesEveryOperatorOnce*)
set_target_properties(record_test PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
target_compile_definitions(record_test PRIVATE
  C_HOST="$<TARGET_FILE:c_host>"
  HOST_WITH_OWN_OPERATORS="$<TARGET_FILE:host_with_own_operators>"
  OWN_OPERATORS="$<TARGET_FILE:own_operators>"
  USUAL_OPERATORS="$<TARGET_FILE:usual_operators>"
  RECORDED_PROGRAM="$<TARGET_FILE:recorded_program>"
  STATIC_PROGRAM="$<TARGET_FILE:static_program>")
