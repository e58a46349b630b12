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
  // Standard output comes whole or not at all: a program that prints more is killed.
  std::size_t most_output_bytes = std::size_t{256} << 20;
  // Of a longer standard error, the head and the tail are kept, around a line that says how much is left out.
  std::size_t most_error_bytes = std::size_t{1} << 20;
};

struct ProcessResult {
  bool ok() const { return exit_code == 0; }

  int exit_code = -1;  // 127 when the program could not start; -1 when a signal ended it.
  int signal = 0;
  bool timed_out = false;
  std::string output;
  std::string errors;
  rusage usage{};
  int start_error = 0;            // The errno of a failed exec. It is 0 if the program ran, whatever its exit code.
  bool printed_too_much = false;  // It passed most_output_bytes, and counts as killed by SIGKILL.
};

// Waits for the program to end. It is killed at its timeout, or when the calling thread dies.
// Throws std::system_error when the machine refuses a process, a descriptor or memory.
ProcessResult RunProcess(const Command& command);

}  // namespace heaphammer
