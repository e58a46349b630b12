find_package(fmt REQUIRED)

# A sanitized build runs a sample, since nearly all the time goes in the workers.
set(sample Token.* CheckedBinary.ShowsAndReplays* CheckedBinary.Refuses* KnownSubject.*/programs_eight_threads*
  KnownSubject.*/hard_remote_free)
if(HEAPHAMMER_SANITIZE STREQUAL "address")
  list(APPEND sample Accepting.Names* CheckCommand.Passes* CheckCommand.Prints* CheckCommand.Takes* CheckCommand.Fails*
    CheckCommand.Names* CheckedBinary.IsNever* EditedExample.*/cache_lost_at_exit EditedExample.*/mmap_*
    KnownSubject.*/mallocs_list_* KnownSubject.*/programs_futex* KnownSubject.*/programs_mappings)
endif()
list(JOIN sample : sample)

heaphammer_test(check_test
  SOURCES
    accept_test.cpp
    backends_test.cpp
    binaries_test.cpp
    command_test.cpp
    subjects_test.cpp
    token_test.cpp
  LIBRARIES heaphammer_backends heaphammer_check nlohmann_json::nlohmann_json
  IF_SANITIZED ${sample})
if(TARGET heaphammer)
  add_dependencies(check_test heaphammer)
endif()

heaphammer_fuzzer(token_fuzzer
  SOURCES token_fuzzer.cpp ${PROJECT_SOURCE_DIR}/harness/check/driver/token.cpp
  LIBRARIES heaphammer_platform fmt::fmt
  ARGUMENTS -runs=30000 -max_len=200)

if(HEAPHAMMER_SANITIZE)
  return()
endif()

heaphammer_test(contract_test SOURCES contract_test.cpp LIBRARIES heaphammer_check_contract)

# It is a mock worker itself, and so exports its symbols.
heaphammer_test(instrument_test SOURCES instrument_test.cpp LIBRARIES heaphammer_check)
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
set_target_properties(machine_test sanitizer_judge_test PROPERTIES
  POSITION_INDEPENDENT_CODE OFF
  DISABLE_PRECOMPILE_HEADERS ON)
set_source_files_properties(rc11_oracle.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
