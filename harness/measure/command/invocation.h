#pragma once

#include <string>
#include <vector>

namespace heaphammer {

// A real program as a workload. It is run as given, never through a shell.
struct Invocation {
  auto operator<=>(const Invocation&) const = default;

  std::vector<std::string> arguments;  // The first is the program, looked up on PATH.
  std::string input{};                 // The file that is its standard input. Empty for none.
  std::string directory{};             // Where it runs. Empty for where the command was given.
};

void Keys(Invocation& invocation, auto&& key) {
  key("arguments", invocation.arguments);
  key("stdin", invocation.input);
  key("directory", invocation.directory);
}

}  // namespace heaphammer
