// The parent's side of a trial.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "harness/measure/trial.h"
#include "harness/support/process.h"

namespace heaphammer {

// Everything but the plan that timings depend on, by name: the machine, the build, each baseline's library and options.
using Conditions = std::map<std::string, std::string>;

class TrialRunner {
 public:
  // Finds every program and library that `plan` needs, or throws std::invalid_argument before anything has run.
  TrialRunner(std::span<const TrialSpec> plan, std::chrono::milliseconds timeout);

  // Runs one trial of the plan in a fresh process. Whatever goes wrong in there becomes the trial's status.
  Trial Run(const TrialSpec& spec);

  const Conditions& conditions() const { return conditions_; }

 private:
  // The timed pass, then each that the case asks for, in a process apiece.
  Trial RunPasses(const TrialSpec& spec);
  Trial RunChild(const TrialSpec& spec);
  // Returns the fingerprint of a program or library, which from now on must not change.
  std::string Watch(const std::string& file);
  std::uint64_t ExpectedChecksumOf(const Job& job);

  std::chrono::milliseconds timeout_;
  std::map<std::pair<std::string, Flavour>, Command> commands_;      // By backend.
  std::map<std::string, std::filesystem::file_time_type> built_at_;  // By file.
  std::map<Job, std::uint64_t> checksums_;
  Conditions conditions_;
};

// Reads a trial from how its child ended. `malloc_library`, unless empty, must have served the child.
Trial JudgeChild(const TrialSpec& spec, const ProcessResult& child, const std::string& malloc_library);

// Fails a measured trial whose checksum is another.
void JudgeChecksum(Trial& trial, std::uint64_t expected);

}  // namespace heaphammer
