#include "harness/measure/trial_runner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <system_error>

#include "harness/measure/contenders.h"
#include "harness/measure/hotspot.h"
#include "harness/measure/huge_pages.h"
#include "harness/measure/machine.h"
#include "harness/measure/user_allocator.h"
#include "harness/measure/work.h"
#include "harness/support/text.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

// Each extra pass takes one measure. Contention needs only the count of allocations, which either of the other passes
// also gives.
std::vector<std::pair<std::string_view, Measures>> PassesFor(const Measures& measures) {
  std::vector<std::pair<std::string_view, Measures>> passes;
  if (measures.latency) passes.emplace_back("latency", Measures{.latency = true, .rate = measures.rate});
  if (measures.memory) passes.emplace_back("memory", Measures{.memory = true});
  if (measures.contention && passes.empty()) passes.emplace_back("counting", Measures{.contention = true});
  return passes;
}

// Copies what an extra pass measured. Its time and counters include the probe's own cost, so they are not copied.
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

// A definition's variables override those that the user has set for the whole run.
Environment EnvironmentOf(const Contender& contender, const std::filesystem::path& library) {
  const Allocator& allocator = AllocatorOf(contender);
  Environment environment = contender.environment;
  if (!allocator.file.empty()) environment.merge(InheritedByName(library));
  if (allocator.kind == Allocator::Kind::kMalloc || allocator.kind == Allocator::Kind::kCollector)
    environment.merge(InheritedTuning());
  environment.erase("LD_PRELOAD");
  return environment;
}

// Whether a malloc gets huge pages depends on the workload. Variables that are set already take precedence.
void ChooseHugePages(const TrialSpec& spec, Serving& serving) {
  if (spec.test.command) {
    if (spec.contender.environment.contains(kHugePagesVariable)) {
      throw std::invalid_argument(fmt::format("{}: {} does nothing to a command; use the malloc's own option",
                                              spec.contender.backend, kHugePagesVariable));
    }
    serving.environment.erase(kHugePagesVariable);
  } else if (!serving.malloc_library.empty()) {
    AskForHugePages(serving.environment, serving.malloc_library, !WorkOf(spec.test).is_program());
  }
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
  // Recorded even when nothing is set: two folders are merged if only one of them has a condition.
  const Environment tuning = InheritedTuning();
  conditions_["environment"] = tuning.empty() ? "no tuning" : Describe(tuning);
  for (const TrialSpec& spec : plan) {
    Admit(spec.test);
    if (!pairings_.contains(KeyOf(spec)) && !WhyUnsupported(spec)) pairings_[KeyOf(spec)] = Prepare(spec);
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

// Records only what is the same for every workload, so that sweeps over different workloads can be merged.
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

const Serving& TrialRunner::ServingOf(const Contender& contender, Flavour flavour) {
  using enum Allocator::Kind;
  const auto [serving, is_new] = servings_.try_emplace({contender.backend, flavour});
  if (is_new) {
    const Allocator& allocator = AllocatorOf(contender);
    const std::filesystem::path library = allocator.Library(flavour);
    serving->second = {.environment = EnvironmentOf(contender, library),
                       .malloc_library = allocator.kind == kMalloc ? library : "",
                       .plugin_library = allocator.kind == kPlugin ? library : "",
                       .backend = allocator.kind == kBuiltIn ? contender.base() : ""};
    NoteConditions(contender, library);
  }
  return serving->second;
}

TrialRunner::Pairing TrialRunner::Prepare(const TrialSpec& spec) {
  using enum Allocator::Kind;
  const Allocator& allocator = AllocatorOf(spec.contender);
  const Flavour flavour = spec.test.flavour;
  Pairing pairing = {.serving = ServingOf(spec.contender, flavour)};
  ChooseHugePages(spec, pairing.serving);
  pairing.options = OptionsOf(spec.contender, pairing.serving.environment);
  if (allocator.kind == kJvm) return pairing;

  // The shim is built from the same code as the trial's program, whose fingerprint thus stands for it.
  const Work& work = WorkOf(spec.test);
  pairing.child =
      ProgramOf(allocator.kind == kCollector ? TrialProgramOf(*allocator.baseline) : work.trial_program(), flavour);
  for (const auto& [name, value] : pairing.serving.environment) pairing.child.environment[name] = value;
  if (allocator.kind == kMalloc) UserAllocator{pairing.serving.malloc_library}.PutUnder(pairing.child);
  if (allocator.kind == kPlugin) UserAllocator{pairing.serving.plugin_library, true}.PutUnder(pairing.child);
  work.PutUnder(pairing.child, flavour);
  return pairing;
}

Trial TrialRunner::Run(const TrialSpec& spec) {
  if (auto why = WhyUnsupported(spec)) return {spec, TrialStatus::kUnsupported, *why};
  const Pairing& pairing = pairings_.at(KeyOf(spec));
  Trial trial;
  try {
    trial = spec.test.command ? commands_.at(spec.test.job.workload).Run(Expanded(spec), pairing.serving, timeout_)
                              : RunWorkload(spec, pairing);
  } catch (const std::system_error& error) {
    trial = {spec, TrialStatus::kMachineFault, fmt::format("the trial could not start: {}", error.what())};
  }
  watch_.RequireUnchanged();
  trial.spec = spec;
  trial.options = pairing.options;
  if (trial.status == TrialStatus::kTimeout) trial.timeout_ms = timeout_.count();
  ExcuseIfLimited(trial, spec.test.command || AllocatorOf(spec.contender).kind == Allocator::Kind::kMalloc, limits_);
  return trial;
}

Trial TrialRunner::RunWorkload(const TrialSpec& spec, const Pairing& pairing) {
  const Job& job = spec.test.job;
  if (!checksums_.contains(job)) checksums_.emplace(job, WorkOf(spec.test).RunReference(job, timeout_));
  const HotSpot* hotspot = AllocatorOf(spec.contender).hotspot;
  if (hotspot == nullptr) return RunPasses(Expanded(spec), pairing);
  Trial trial = RunOnHotSpot(*hotspot, Expanded(spec), timeout_);
  JudgeResult(trial);
  return trial;
}

Trial TrialRunner::RunPasses(const TrialSpec& spec, const Pairing& pairing) {
  const auto run = [&](const Measures& only) {
    TrialSpec part = spec;
    part.test.measures = only;
    Command child = pairing.child;
    child.input = FormatTrial({part});
    Trial trial = JudgeChild(spec, RunUndisturbed(child), pairing.serving.malloc_library);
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
  // Computing a checksum takes about as long as the job and has no timeout, so it waits until a trial has finished.
  std::optional<std::uint64_t>& expected = checksums_[trial.spec.test.job];
  if (!expected) expected = ExpectedChecksum(trial.spec.test.job);
  JudgeChecksum(trial, *expected);
}

}  // namespace heaphammer
