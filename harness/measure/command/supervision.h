// Runs a command once, under the supervisor.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "harness/measure/command/outcome.h"

namespace heaphammer::command {

// An Invocation whose paths are absolute, and known to be good.
struct Launch {
  std::filesystem::path program;
  std::vector<std::string> arguments;
  std::filesystem::path input = "/dev/null";
  std::filesystem::path directory = "/";
};

// What a command's programs start with.
struct Preload {
  std::string malloc_library{};  // Empty for the one that each program would have anyway.
  std::map<std::string, std::string> environment{};
};

struct Supervised : Outcome {
  std::string errors;  // The head and tail of the command's standard error.
};

// The path of an installed library for LD_PRELOAD. Throws std::invalid_argument if it is missing or cannot stand there.
std::string PreloadablePath(const char* name);

// Throws std::system_error, as RunProcess does. Other faults of the machine are the outcome's trouble.
Supervised Supervise(const Launch& launch, const Preload& preload, Watch watch, std::chrono::milliseconds timeout);

}  // namespace heaphammer::command
