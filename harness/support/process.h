// Runs other programs, never through a shell.
#pragma once

#include <sys/resource.h>

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace heaphammer {

struct Command {
  std::vector<std::string> arguments;                // The first is the program, looked up on PATH.
  std::map<std::string, std::string> environment{};  // Laid over this process's own.
  std::string input{};
  std::optional<std::chrono::milliseconds> timeout{};
};

struct ProcessResult {
  bool ok() const { return exit_code == 0; }

  int exit_code = -1;  // 127 when the program could not start; -1 when a signal ended it.
  int signal = 0;
  bool timed_out = false;
  std::string output;
  std::string errors;
  rusage usage{};
};

// Waits for the program to end. It is killed at its timeout, or when the calling thread dies.
ProcessResult RunProcess(const Command& command);

}  // namespace heaphammer
