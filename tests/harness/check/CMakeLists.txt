find_package(nlohmann_json REQUIRED)

heaphammer_test(check_test
  SOURCES
    backends_test.cpp
    binaries_test.cpp
    command_test.cpp
    plugins_test.cpp
    token_test.cpp
  LIBRARIES heaphammer_backends heaphammer_check nlohmann_json::nlohmann_json
  DEPENDS heaphammer)

heaphammer_test(contract_test SOURCES contract_test.cpp LIBRARIES heaphammer_check_contract)
