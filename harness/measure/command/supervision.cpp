#include "harness/measure/command/supervision.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "harness/support/compile_cache.h"
#include "harness/support/installation.h"
#include "harness/support/process.h"

namespace heaphammer::command {
namespace {

constexpr std::size_t kLongestLogBytes = 16 << 10;
// The supervisor keeps the timeout. It gets this much longer to kill the command, which may have much memory to free.
constexpr std::chrono::milliseconds kGrace = std::chrono::minutes(1);

}  // namespace

std::string PreloadablePath(const char* name) {
  const std::string path = LibexecPath(name);
  if (!std::filesystem::exists(path)) {
    throw std::invalid_argument(fmt::format("{} is missing; scripts/heaphammer builds it", path));
  }
  return ForPreloading(path);
}

Supervised Supervise(const Launch& launch, const Preload& preload, Watch watch, std::chrono::milliseconds timeout) {
  // The LD_PRELOAD that this process inherited is dropped. One that defines a contender follows that contender's
  // malloc.
  std::map<std::string, std::string> environment = preload.environment;
  std::string libraries = PreloadablePath("witness.so");
  for (const std::string& library : {preload.malloc_library, environment["LD_PRELOAD"]}) {
    if (!library.empty()) libraries += ":" + library;
  }
  environment["LD_PRELOAD"] = libraries;
  environment["PWD"] = launch.directory;

  std::vector<std::string> words(kFirstVariable);
  words[0] = LibexecPath("supervisor");
  words[kWatch] = std::to_string(static_cast<int>(watch));
  words[kTimeoutMs] = std::to_string(timeout.count());
  words[kInput] = launch.input;
  words[kDirectory] = launch.directory;
  words[kMallocLibrary] = preload.malloc_library;
  words[kProgram] = launch.program;
  for (const auto& [name, value] : environment) words.push_back(fmt::format("{}={}", name, value));
  words.emplace_back("--");
  words.insert(words.end(), launch.arguments.begin(), launch.arguments.end());

  ProcessResult supervisor = RunProcess({.arguments = std::move(words),
                                         .environment = {{"LD_PRELOAD", ""}},
                                         .timeout = std::min(timeout, timeout.max() - kGrace) + kGrace,
                                         .most_error_bytes = kLongestLogBytes});
  Outcome outcome;
  if (supervisor.ok() && supervisor.output.size() == sizeof outcome) {
    std::memcpy(&outcome, supervisor.output.data(), sizeof outcome);
  } else {
    outcome.trouble = {.kind = Notice::Kind::kMachineFault,
                       .number = static_cast<std::uint64_t>(supervisor.start_error),
                       .text = "the command's supervisor gave no result"};
  }
  return {outcome, std::move(supervisor.errors)};
}

}  // namespace heaphammer::command
