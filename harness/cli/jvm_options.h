// Options that the commands on .heap files share.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace heaphammer {

// The first choice is the default.
inline void AddChoice(CLI::App& command, const std::string& name, const std::string& help,
                      const std::vector<std::string>& choices) {
  command.add_option(name)
      ->description(help)
      ->type_name("NAME")
      ->transform(CLI::IsMember(choices, CLI::ignore_case))
      ->default_str(choices.front());
}

// To the parser -Xmn8m is the option -X with the value mn8m, -server is -s with erver, and -verbose:gc is -v with
// erbose:gc.
inline void AddFlagOptions(CLI::App& command, const std::string& help) {
  command.add_option("-X")->description(help)->option_text("FLAG")->take_all();
  for (const char* const option : {"-s", "-v"}) command.add_option(option)->group("")->take_all();
}

inline std::vector<std::string> FlagsGivenTo(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const char* const option : {"-s", "-v", "-X"}) {
    for (const std::string& rest : command[option]->results()) flags.push_back(option + rest);
  }
  return flags;
}

}  // namespace heaphammer
