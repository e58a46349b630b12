// What the name of a workload stands for, to the process that plans and judges its trials.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "harness/measure/conditions.h"
#include "harness/measure/trial.h"
#include "harness/support/process.h"

namespace heaphammer {

// The base class serves the built-in workloads. Scenarios, traces, users' files and commands override what differs for
// them. Any call may throw std::invalid_argument.
class Work {
 public:
  Work(std::string name, const WorkloadInfo& info) : name_(std::move(name)), info_(info) {}
  virtual ~Work() = default;

  const WorkloadInfo& info() const { return info_; }

  // Planning.

  virtual Job FirstJob() const;  // With every default.
  // Whether the threads, operations and seed are its own, so that no setting changes them.
  virtual bool fixed() const { return false; }
  virtual std::uint64_t DefaultHeapBytes(const Job& job) const;
  // Makes the workload's own changes to its cases, after the sweep has given them their flags.
  virtual void Complete(std::span<Case> /*cases*/) const {}
  virtual std::optional<std::string> WhyUnsupported(const Contender& contender, const Case& test) const;

  // Running.

  // Refuses parameters that do not go together.
  virtual void Admit(const Job& job) const;
  // Fingerprints the files that the workload comes from, if any.
  virtual std::string Fingerprint(FileWatch& /*watch*/) const { return {}; }
  // Whether it stands for a real program, whose malloc should run as it ships and not on huge pages.
  virtual bool is_program() const { return false; }
  // The child that runs it, where that is not a baseline's own.
  virtual std::string trial_program() const { return "trial"; }
  virtual void PutUnder(Command& /*child*/, Flavour /*flavour*/) const {}
  // Called before the job's first trial. A workload whose checksum cannot be computed runs here with no allocator under
  // test, and returns the checksum of that run. Throws std::system_error if the machine prevents the run.
  virtual std::optional<std::uint64_t> RunReference(const Job& /*job*/, std::chrono::milliseconds /*timeout*/) const {
    return std::nullopt;
  }

 protected:
  const std::string& name() const { return name_; }

 private:
  std::string name_;
  const WorkloadInfo& info_;
};

// Resolves a name once in a process. Throws std::invalid_argument, listing the names when there is no such workload.
const Work& WorkOf(const std::string& name, bool is_command);
inline const Work& WorkOf(const Case& test) { return WorkOf(test.job.workload, test.command.has_value()); }

// Why this pairing cannot run, if it cannot.
std::optional<std::string> WhyUnsupported(const TrialSpec& spec);

}  // namespace heaphammer
