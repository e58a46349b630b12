#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace heaphammer::record {

struct Outcome {
  int wait_status = 0;   // The command's, as from waitpid.
  bool written = false;  // If not, the reason has been printed, and `output` is as it was.
};

// Runs `command` with this process's streams and signals, and writes its trace to `output` when it ends.
// The caller has one thread. Throws std::invalid_argument if the command cannot start or `output` cannot be written.
Outcome Record(const std::vector<std::string>& command, const std::filesystem::path& output);

}  // namespace heaphammer::record
