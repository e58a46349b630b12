// The parent's side of a trial.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>

#include "harness/measure/command/command_runner.h"
#include "harness/measure/conditions.h"
#include "harness/measure/outcome.h"
#include "harness/measure/trial.h"
#include "harness/support/process.h"

namespace heaphammer {

class TrialRunner {
 public:
  // Finds every program and library that `plan` needs, or throws std::invalid_argument before anything has run.
  TrialRunner(std::span<const TrialSpec> plan, std::chrono::milliseconds timeout);

  // Runs one trial of the plan in a fresh process. Whatever goes wrong in there becomes the trial's status.
  Trial Run(const TrialSpec& spec);

  const Conditions& conditions() const { return conditions_; }

 private:
  // How one backend serves one workload in one flavour.
  struct Pairing {
    Serving serving;
    Command child{};  // Unless it is a JVM, or the workload is a command.
    std::string options{};
  };
  using PairingKey = std::tuple<std::string, std::string, Flavour>;
  static PairingKey KeyOf(const TrialSpec& spec) {
    return {spec.contender.backend, spec.test.job.workload, spec.test.flavour};
  }

  void Admit(const Case& test);
  void NoteConditions(const Contender& contender, const std::filesystem::path& library);
  const Serving& ServingOf(const Contender& contender, Flavour flavour);
  Pairing Prepare(const TrialSpec& spec);
  const Command& ProgramOf(const std::string& name, Flavour flavour);

  Trial RunWorkload(const TrialSpec& spec, const Pairing& pairing);
  // Runs the timed pass, and then the passes that --measure asks for, each in a process of its own.
  Trial RunPasses(const TrialSpec& spec, const Pairing& pairing);
  void JudgeResult(Trial& trial);

  std::chrono::milliseconds timeout_;
  Limits limits_ = Limits::OfThisProcess();
  Conditions conditions_;
  FileWatch watch_;
  std::map<std::pair<std::string, Flavour>, Command> programs_;
  std::map<std::pair<std::string, Flavour>, Serving> servings_;  // By backend.
  std::map<std::string, CommandRunner> commands_;                // By workload.
  std::map<PairingKey, Pairing> pairings_;
  std::set<Job> admitted_;
  // Has an entry for each job that has begun. The entry is empty until the job's checksum is known.
  std::map<Job, std::optional<std::uint64_t>> checksums_;
};

}  // namespace heaphammer
