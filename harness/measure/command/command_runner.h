// Trials of a real program. docs/commands.md says what is measured, proved and checked.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/measure/command/invocation.h"
#include "harness/measure/trial.h"

namespace heaphammer {

// What serves a command's allocations.
struct Serving {
  std::map<std::string, std::string> environment{};
  std::string malloc_library{};  // Preloaded; or
  std::string plugin_library{};  // a plugin with release, under the shim; or
  std::string backend{};         // a built-in one with release, likewise.
};

// One lives for a whole sweep of one command, since it remembers how that command behaves on the system's malloc.
class CommandRunner {
 public:
  // Runs nothing. Throws std::invalid_argument if the program, its input or its directory is missing, or if the program
  // cannot take another malloc.
  explicit CommandRunner(const Invocation& invocation);
  CommandRunner(CommandRunner&&) noexcept;
  ~CommandRunner();

  // The program, and its input if it has one.
  std::vector<std::filesystem::path> files() const;

  // The first call also runs the command on the system's malloc, untimed. Each run has the whole of `timeout`.
  // The detail of a trial that is ok, if it has one, is a caution that was also printed once.
  // Throws std::system_error if the machine refuses a process.
  Trial Run(const TrialSpec& spec, const Serving& serving, std::chrono::milliseconds timeout);

 private:
  class Trials;
  std::unique_ptr<Trials> trials_;
};

}  // namespace heaphammer
