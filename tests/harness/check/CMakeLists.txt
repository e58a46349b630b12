find_package(nlohmann_json REQUIRED)

heaphammer_test(check_test
  SOURCES
    accept_test.cpp
    backends_test.cpp
    binaries_test.cpp
    command_test.cpp
    subjects_test.cpp
    token_test.cpp
  LIBRARIES heaphammer_backends heaphammer_check nlohmann_json::nlohmann_json
  DEPENDS heaphammer)

heaphammer_test(contract_test SOURCES contract_test.cpp LIBRARIES heaphammer_check_contract)

# It is a mock worker itself, and so exports its symbols.
heaphammer_test(instrument_test SOURCES instrument_test.cpp LIBRARIES heaphammer_check DEPENDS check-workers)
set_target_properties(instrument_test PROPERTIES ENABLE_EXPORTS ON)

# The real machine and search, with threads that are written as lambdas.
heaphammer_test(machine_test
  SOURCES
    machine_test.cpp
    memory_model_test.cpp
    rc11_oracle.cpp
    rc11_oracle_test.cpp
    search_test.cpp
  LIBRARIES heaphammer_check_machine heaphammer_support)
heaphammer_test(sanitizer_judge_test
  SOURCES sanitizer_judge_test.cpp
  LIBRARIES heaphammer_check_machine heaphammer_support)
target_link_options(sanitizer_judge_test PRIVATE -fsanitize=thread)
set_target_properties(machine_test sanitizer_judge_test PROPERTIES POSITION_INDEPENDENT_CODE OFF)
set_source_files_properties(rc11_oracle.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
