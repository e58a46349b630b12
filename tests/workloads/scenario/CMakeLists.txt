find_package(fmt REQUIRED)

heaphammer_test(scenario_test
  SOURCES
    advice_test.cpp
    counting_test.cpp
    escape_test.cpp
    examples_test.cpp
    hotspot_test.cpp
    java_test.cpp
    language_test.cpp
    life_test.cpp
    mistakes_test.cpp
    steps_test.cpp
    threads_test.cpp
    workload_test.cpp
  LIBRARIES heaphammer_scenario fmt::fmt nlohmann_json::nlohmann_json)

heaphammer_fuzzer(scenario_fuzzer
  SOURCES fuzzer.cpp
  FUZZES heaphammer_language heaphammer_scenario
  LIBRARIES heaphammer_heap fmt::fmt)
