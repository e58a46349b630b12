#include "harness/measure/trial_runner.h"

#include <fmt/core.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "allocators/platform/units.h"
#include "harness/measure/baselines.h"
#include "harness/measure/contenders.h"
#include "harness/measure/hotspot.h"
#include "harness/measure/machine.h"
#include "harness/measure/user_allocator.h"
#include "workloads/catalog.h"
#include "workloads/scenario/workload.h"

namespace heaphammer {
namespace {

constexpr std::size_t kLongestLogBytes = 16 * kKiB;

// Makes `command` run on the baseline, and returns a description of how.
std::string PutUnder(const Baseline& baseline, const std::string& library, Command& command) {
  std::string description = library;
  if (!baseline.collects) command.environment["LD_PRELOAD"] = library;
  for (const auto& [name, value] : TuningOf(baseline)) {
    command.environment[name] = value;
    description += fmt::format(" {}={}", name, value);
  }
  return description;
}

std::string DescribeDeath(const ProcessResult& child) {
  if (child.signal == SIGKILL) return "killed by SIGKILL, as when the machine runs out of memory";
  std::string how = child.signal != 0 ? strsignal(child.signal) : fmt::format("exit status {}", child.exit_code);
  if (!child.errors.empty()) how += ": " + child.errors.substr(0, child.errors.find('\n'));
  return how;
}

// A child is given one measure. All that contention needs of a pass is the count of allocations, which any gives.
std::vector<std::pair<std::string_view, Measures>> PassesFor(const Measures& measures) {
  std::vector<std::pair<std::string_view, Measures>> passes;
  if (measures.latency) passes.emplace_back("latency", Measures{.latency = true, .rate = measures.rate});
  if (measures.memory) passes.emplace_back("memory", Measures{.memory = true});
  if (measures.contention && passes.empty()) passes.emplace_back("counting", Measures{.contention = true});
  return passes;
}

// The times and counters of a probed pass are the probe's as much as the allocator's, and are left behind.
void TakeFindings(const Measurement& probed, Measurement& measured) {
  measured.allocations = probed.allocations;
  if (probed.latency) {
    measured.latency_ns = probed.latency_ns;
    measured.latency = probed.latency;
  }
  if (probed.memory) measured.memory = probed.memory;
  if (const std::optional<Fragmentation>& peaks = probed.fragmentation) {
    Fragmentation& bytes = measured.fragmentation ? *measured.fragmentation : measured.fragmentation.emplace();
    bytes.peak_live_bytes = peaks->peak_live_bytes;
    bytes.peak_held_bytes = peaks->peak_held_bytes;
    bytes.peak_resident_bytes = peaks->peak_resident_bytes;
  }
}

// Whoever stops a sweep may reach its child first, as Slurm does. That is no crash, unless it happens twice.
ProcessResult RunUndisturbed(const Command& command) {
  const ProcessResult child = RunProcess(command);
  const int signal = child.timed_out ? 0 : child.signal;
  return signal == SIGHUP || signal == SIGINT || signal == SIGTERM || signal == SIGKILL ? RunProcess(command) : child;
}

}  // namespace

TrialRunner::TrialRunner(std::span<const TrialSpec> plan, std::chrono::milliseconds timeout)
    : timeout_(timeout), conditions_(DescribeMachine()) {
  std::map<std::pair<std::string, Flavour>, Command> programs;
  std::set<Job> jobs;
  for (const TrialSpec& spec : plan) {
    if (const trace::Script* script = ScriptOf(spec.test.job.workload)) {
      const std::string digest = fmt::format("{:016x}", script->summary().digest);
      // Otherwise the kernel would write the script out in the middle of some trial.
      if (conditions_.emplace(spec.test.job.workload, digest).second) script->file().Sync();
    }
    if (const std::string& file = spec.test.job.workload;
        scenario::NamesScenario(file) && !conditions_.contains(file)) {
      conditions_[file] = Fingerprint(ReadWholeFile(file));
    }
    if (jobs.insert(spec.test.job).second) CountOperations(spec.test.job);  // The workload may refuse its parameters.
    const std::string& backend = spec.contender.backend;
    const Flavour flavour = spec.test.flavour;
    if (commands_.contains({backend, flavour}) || WhyUnsupported(spec)) continue;
    if (const HotSpot* hotspot = FindHotSpot(backend)) {
      conditions_[backend] = DescribeHotSpot(*hotspot);
      continue;
    }
    const Baseline* baseline = FindBaseline(backend);
    const std::string library = baseline != nullptr ? RequireLibrary(*baseline).string() : "";
    const std::string name = TrialProgramOf(backend);
    const auto [program, is_new] = programs.try_emplace({name, flavour});
    if (is_new) {
      program->second = ChildCommand(name, flavour);
      program->second.timeout = timeout;
      conditions_["build of " + name] = Watch(program->second.arguments.front());
    }
    Command& command = commands_[{backend, flavour}] = program->second;
    if (baseline != nullptr) conditions_[backend] = PutUnder(*baseline, library, command);
    if (NamesAllocatorFile(backend)) {
      const UserAllocator& users = UserAllocatorOf(backend, flavour);
      users.PutUnder(command);
      conditions_["build of " + backend] = Watch(users.library);
    }
  }
}

std::string TrialRunner::Watch(const std::string& file) {
  built_at_[file] = std::filesystem::last_write_time(file);
  return Fingerprint(ReadWholeFile(file));
}

Trial TrialRunner::Run(const TrialSpec& spec) {
  if (auto why = WhyUnsupported(spec)) return {spec, TrialStatus::kUnsupported, *why};
  const HotSpot* hotspot = FindHotSpot(spec.contender.backend);
  Trial trial = hotspot != nullptr ? RunOnHotSpot(*hotspot, spec, timeout_) : RunPasses(spec);
  if (trial.ok()) JudgeChecksum(trial, ExpectedChecksumOf(spec.test.job));
  return trial;
}

Trial TrialRunner::RunPasses(const TrialSpec& spec) {
  const auto run = [&](const Measures& only) {
    TrialSpec part = spec;
    part.test.measures = only;
    Trial trial = RunChild(part);
    trial.spec = spec;
    return trial;
  };
  Trial trial = run({});
  if (!trial.ok()) return trial;
  if (!spec.test.measures.latency) trial.measured->utilisation.reset();
  for (const auto& [name, only] : PassesFor(spec.test.measures)) {
    Trial pass = run(only);
    if (pass.ok()) JudgeChecksum(pass, ExpectedChecksumOf(spec.test.job));
    if (!pass.ok()) return {spec, pass.status, fmt::format("in the {} pass: {}", name, pass.detail), pass.log};
    TakeFindings(*pass.measured, *trial.measured);
  }
  return trial;
}

Trial TrialRunner::RunChild(const TrialSpec& spec) {
  Command command = commands_.at({spec.contender.backend, spec.test.flavour});
  command.input = FormatTrial({spec});
  if (const trace::Script* script = ScriptOf(spec.test.job.workload)) {
    command.environment[trace::Script::kVariable] = script->file().SharedPath();
  }
  const auto preload = command.environment.find("LD_PRELOAD");
  Trial trial = JudgeChild(spec, RunUndisturbed(command), preload != command.environment.end() ? preload->second : "");
  for (const auto& [file, built_at] : built_at_) {
    if (std::error_code gone; std::filesystem::last_write_time(file, gone) == built_at) continue;
    throw std::runtime_error(fmt::format("{} was rebuilt during the sweep; stopped so as not to mix two builds", file));
  }
  return trial;
}

std::uint64_t TrialRunner::ExpectedChecksumOf(const Job& job) {
  const auto [entry, is_new] = checksums_.try_emplace(job);
  if (is_new) entry->second = ExpectedChecksum(job);
  return entry->second;
}

Trial JudgeChild(const TrialSpec& spec, const ProcessResult& child, const std::string& malloc_library) {
  const std::string log = child.errors.substr(0, kLongestLogBytes);
  if (child.timed_out) return {spec, TrialStatus::kTimeout, "stopped at the time limit; --timeout raises it", log};
  if (auto finding = SanitizerFinding(child)) return {spec, TrialStatus::kSanitizer, *finding, log};
  if (!child.ok()) return {spec, TrialStatus::kCrash, DescribeDeath(child), log};
  Trial trial;
  try {
    trial = ParseTrial(child.output);
  } catch (const std::invalid_argument&) {
    return {spec, TrialStatus::kCrash, "the child ended without a result", log};
  }
  if (trial.measured && !malloc_library.empty() && trial.measured->malloc_library != malloc_library) {
    return {spec, TrialStatus::kUnsupported,
            fmt::format("malloc came from {}, not {}", trial.measured->malloc_library, malloc_library), log};
  }
  return trial;
}

void JudgeChecksum(Trial& trial, std::uint64_t expected) {
  if (trial.measured->checksum == expected) return;
  trial.status = TrialStatus::kWrongResult;
  trial.detail = fmt::format("the checksum is {}, and should be {}", trial.measured->checksum, expected);
}

}  // namespace heaphammer
