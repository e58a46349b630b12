// The commands that a page shows in its ```console blocks, and whether their real output agrees with the page.
// docs/building.md states the rules.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace heaphammer::docs {

struct Example {
  int line = 0;  // Of the command, in its page.
  std::string command;
  std::vector<std::string> shown{};
};

// Throws std::invalid_argument for a block that does not begin with a command.
std::vector<Example> ExamplesIn(const std::string& page);

// Says how a run of the command contradicts the page, if it does.
std::optional<std::string> Contradiction(const Example& example, const std::string& output, int exit_status);

}  // namespace heaphammer::docs
