#include "harness/measure/trial_runner.h"

#include <fmt/format.h>

#include <csignal>
#include <system_error>

#include "harness/measure/contenders.h"
#include "harness/measure/hotspot.h"
#include "harness/measure/huge_pages.h"
#include "harness/measure/machine.h"
#include "harness/measure/user_allocator.h"
#include "harness/measure/work.h"
#include "harness/support/text.h"

namespace heaphammer {
namespace {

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

// A definition's variables win over the user's own, and those over ours.
Environment EnvironmentOf(const TrialSpec& spec, const std::filesystem::path& library) {
  const Contender& contender = spec.contender;
  const Allocator& allocator = AllocatorOf(contender);
  Environment environment = contender.environment;
  if (!allocator.file.empty()) environment.merge(InheritedByName(library));
  if (allocator.kind == Allocator::Kind::kMalloc || allocator.kind == Allocator::Kind::kCollector)
    environment.merge(InheritedTuning());
  environment.erase("LD_PRELOAD");
  if (spec.test.command) {
    if (contender.environment.contains(kHugePagesVariable)) {
      throw std::invalid_argument(fmt::format("{}: {} does nothing to a command; use the malloc's own option",
                                              contender.backend, kHugePagesVariable));
    }
    environment.erase(kHugePagesVariable);
  } else if (allocator.kind == Allocator::Kind::kMalloc) {
    AskForHugePages(environment, library, !WorkOf(spec.test).is_program());
  }
  return environment;
}

std::string OptionsOf(const Contender& contender, const Environment& environment) {
  const Allocator& allocator = AllocatorOf(contender);
  std::vector<std::string> words = {Describe(environment), contender.defined_as};
  if (allocator.hotspot != nullptr)
    words.insert(words.end(), allocator.hotspot->flags.begin(), allocator.hotspot->flags.end());
  words.insert(words.end(), contender.flags.begin(), contender.flags.end());
  if (!allocator.commit.empty()) words.push_back(fmt::format("(commit {:.12})", allocator.commit));
  std::erase(words, "");
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace

TrialRunner::TrialRunner(std::span<const TrialSpec> plan, std::chrono::milliseconds timeout)
    : timeout_(timeout), conditions_(DescribeMachine()) {
  // Always present, since a condition that only one of two folders has does not keep them from merging.
  const Environment tuning = InheritedTuning();
  conditions_["environment"] = tuning.empty() ? "no tuning" : Describe(tuning);
  for (const TrialSpec& spec : plan) {
    Admit(spec.test);
    if (!launches_.contains(KeyOf(spec)) && !WhyUnsupported(spec)) launches_[KeyOf(spec)] = Prepare(spec);
  }
}

void TrialRunner::Admit(const Case& test) {
  if (!admitted_.insert(test.job).second) return;
  const std::string& name = test.job.workload;
  const Work& work = WorkOf(test);
  work.Admit(test.job);
  std::string fingerprint = work.Fingerprint(watch_);
  if (test.command) {
    const CommandRunner& runner = commands_.try_emplace(name, *test.command).first->second;
    for (const std::filesystem::path& file : runner.files()) fingerprint += watch_.AddLinked(file);
  }
  if (!fingerprint.empty()) conditions_[test.command ? "command " + name : name] = fingerprint;
}

const Command& TrialRunner::ProgramOf(const std::string& name, Flavour flavour) {
  const auto [program, is_new] = programs_.try_emplace({name, flavour});
  if (is_new) {
    program->second = ChildCommand(name, flavour);
    program->second.timeout = timeout_;
    const std::string suffix =
        flavour == Flavour::kPlain ? "" : fmt::format(" under the {} sanitizer", FlavourName(flavour));
    conditions_["build of " + name + suffix] = watch_.AddLinked(program->second.arguments.front());
  }
  return program->second;
}

// Only what holds in every workload, so that sweeps over different ones can be merged.
void TrialRunner::NoteConditions(const Contender& contender, const std::filesystem::path& library) {
  const Allocator& allocator = AllocatorOf(contender);
  const std::string& name = contender.backend;
  if (allocator.hotspot != nullptr) conditions_[name] = DescribeHotSpot(*allocator.hotspot, contender.environment);
  if (allocator.baseline != nullptr) conditions_[name] = library;
  if (!contender.defined_as.empty()) conditions_["definition of " + name] = OptionsOf(contender, contender.environment);
  if (library.empty() || conditions_.contains("build of " + name)) return;
  const Environment own = allocator.file.empty() ? Environment() : InheritedByName(library);
  conditions_["build of " + name] = Trimmed(watch_.AddLinked(library, contender.environment) + " " + Describe(own));
}

TrialRunner::Launch TrialRunner::Prepare(const TrialSpec& spec) {
  using enum Allocator::Kind;
  const Contender& contender = spec.contender;
  const Allocator& allocator = AllocatorOf(contender);
  const Flavour flavour = spec.test.flavour;
  const std::filesystem::path library = allocator.Library(flavour);
  Launch launch = {.serving = {.environment = EnvironmentOf(spec, library),
                               .malloc_library = allocator.kind == kMalloc ? library : "",
                               .plugin_library = allocator.kind == kPlugin ? library : "",
                               .backend = allocator.kind == kBuiltIn ? contender.base() : ""},
                   .child = {},
                   .options = {}};
  launch.options = OptionsOf(contender, launch.serving.environment);

  NoteConditions(contender, library);
  if (allocator.kind == kJvm) return launch;

  // The shim is built from the same code as the trial's program, whose fingerprint thus stands for it.
  const Work& work = WorkOf(spec.test);
  launch.child =
      ProgramOf(allocator.kind == kCollector ? TrialProgramOf(*allocator.baseline) : work.trial_program(), flavour);
  for (const auto& [name, value] : launch.serving.environment) launch.child.environment[name] = value;
  if (allocator.kind == kMalloc || allocator.kind == kPlugin)
    UserAllocator{library, allocator.kind == kPlugin}.PutUnder(launch.child);
  work.PutUnder(launch.child, flavour);
  return launch;
}

Trial TrialRunner::Run(const TrialSpec& spec) {
  if (auto why = WhyUnsupported(spec)) return {spec, TrialStatus::kUnsupported, *why};
  const Launch& launch = launches_.at(KeyOf(spec));
  Trial trial;
  try {
    trial = spec.test.command ? commands_.at(spec.test.job.workload).Run(Expanded(spec), launch.serving, timeout_)
                              : RunWorkload(spec, launch);
  } catch (const std::system_error& error) {
    trial = {spec, TrialStatus::kMachineFault, fmt::format("the trial could not start: {}", error.what())};
  }
  watch_.RequireUnchanged();
  trial.spec = spec;
  trial.options = launch.options;
  if (trial.status == TrialStatus::kTimeout) trial.timeout_ms = timeout_.count();
  ExcuseIfLimited(trial, spec.test.command || AllocatorOf(spec.contender).kind == Allocator::Kind::kMalloc, limits_);
  return trial;
}

Trial TrialRunner::RunWorkload(const TrialSpec& spec, const Launch& launch) {
  if (!rehearsed_.contains(spec.test.job)) WorkOf(spec.test).Rehearse(spec.test.job, timeout_);
  rehearsed_.insert(spec.test.job);
  const HotSpot* hotspot = AllocatorOf(spec.contender).hotspot;
  if (hotspot == nullptr) return RunPasses(Expanded(spec), launch);
  Trial trial = RunOnHotSpot(*hotspot, Expanded(spec), timeout_);
  JudgeResult(trial);
  return trial;
}

Trial TrialRunner::RunPasses(const TrialSpec& spec, const Launch& launch) {
  const auto run = [&](const Measures& only) {
    TrialSpec part = spec;
    part.test.measures = only;
    Command child = launch.child;
    child.input = FormatTrial({part});
    Trial trial = JudgeChild(spec, RunUndisturbed(child), launch.serving.malloc_library);
    JudgeResult(trial);
    return trial;
  };
  Trial trial = run({});
  if (!trial.ok()) return trial;
  if (!spec.test.measures.latency) trial.measured->utilisation.reset();
  for (const auto& [name, only] : PassesFor(spec.test.measures)) {
    const Trial pass = run(only);
    if (!pass.ok()) return {spec, pass.status, fmt::format("in the {} pass: {}", name, pass.detail), pass.log};
    TakeFindings(*pass.measured, *trial.measured);
  }
  return trial;
}

void TrialRunner::JudgeResult(Trial& trial) {
  if (!trial.ok()) return;
  const Case& test = trial.spec.test;
  auto entry = checksums_.find(test.job);
  if (entry == checksums_.end()) entry = checksums_.emplace(test.job, WorkOf(test).ExpectedChecksum(test.job)).first;
  JudgeChecksum(trial, entry->second);
}

}  // namespace heaphammer
