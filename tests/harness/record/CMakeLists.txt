find_package(nlohmann_json REQUIRED)

add_executable(recorded_program recorded_program.cpp)
heaphammer_target(recorded_program)
target_compile_options(recorded_program PRIVATE -O0 -fno-builtin -fsized-deallocation)

add_executable(static_program static_program.cpp)
heaphammer_target(static_program)
target_link_options(static_program PRIVATE -static)

heaphammer_test(record_test
  SOURCES
    address_map_test.cpp
    record_test.cpp
    ring_test.cpp
  LIBRARIES heaphammer_measure heaphammer_record nlohmann_json::nlohmann_json
  DEPENDS heaphammer recorded_program static_program)
target_compile_definitions(record_test PRIVATE
  RECORDED_PROGRAM="$<TARGET_FILE:recorded_program>"
  STATIC_PROGRAM="$<TARGET_FILE:static_program>")
