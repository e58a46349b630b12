#include "harness/measure/work.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>

#include "allocators/platform/range.h"
#include "allocators/platform/units.h"
#include "harness/measure/contenders.h"
#include "harness/measure/heap_setup.h"
#include "harness/measure/hotspot.h"
#include "harness/measure/source_work.h"
#include "workloads/catalog.h"
#include "workloads/scenario/workload.h"

namespace heaphammer {
namespace {

class ScenarioWork final : public Work {
 public:
  explicit ScenarioWork(const std::string& file) : Work(file, scenario::Workload::Info()) {}

  void Complete(std::span<Case> cases) const override {
    bool all_taken = true;
    for (Case& test : cases) all_taken = scenario::Workload::TakeFlags(test.job, test.flags) && all_taken;
    if (all_taken) return;
    fmt::print(stderr, "heaphammer: {}: as a workload it gets the heap of --heap and -X, not of its flags\n", name());
  }

  std::optional<std::string> WhyUnsupported(const Contender& contender, const Case& test) const override {
    if (auto why = Work::WhyUnsupported(contender, test)) return why;
    if (UsesGenerationalHeap(contender)) return std::nullopt;
    if (contender.reclaim == Reclaim::kCount && scenario::Workload(test.job).countable()) return std::nullopt;
    return "this scenario needs the generational heap";
  }

  std::string Fingerprint(FileWatch& watch) const override { return watch.Add(name()); }
};

class TraceWork final : public Work {
 public:
  explicit TraceWork(const std::string& name) : Work(name, TraceWorkload()), script_(*ScriptOf(name)) {}

  Job FirstJob() const override {
    const int replayers = script_.summary().replayers;
    return {name(), {}, replayers, (script_.summary().operations + replayers - 1) / replayers};
  }

  bool fixed() const override { return true; }
  bool is_program() const override { return true; }

  std::uint64_t DefaultHeapBytes(const Job& job) const override {
    // Four times the live set, with a header and a reference for each block.
    const std::uint64_t live_bytes = script_.summary().peak_live_bytes + std::uint64_t{24} * script_.summary().slots;
    return FitDefaultHeap(
        std::clamp(AlignUp(4 * live_bytes, 256 * kMiB), Work::DefaultHeapBytes(job), HeapOptions::kMaxHeapBytes));
  }

  std::string Fingerprint(FileWatch& /*watch*/) const override {
    return fmt::format("{:016x}", script_.summary().digest);
  }

  void PutUnder(Command& child, Flavour /*flavour*/) const override {
    script_.file().Sync();  // Otherwise the kernel would write the script out in the middle of some trial.
    child.environment[trace::Script::kVariable] = script_.file().SharedPath();
  }

 private:
  const trace::Script& script_;
};

// A CommandRunner runs it, and judges its result.
class CommandWork final : public Work {
 public:
  explicit CommandWork(const std::string& name) : Work(name, CommandWorkload()) {}

  bool fixed() const override { return true; }
  bool is_program() const override { return true; }
  void Admit(const Job& /*job*/) const override {}

  // Only addresses, for a plugin or a backend under the shim. Nothing says beforehand what a program needs.
  std::uint64_t DefaultHeapBytes(const Job& /*job*/) const override { return 4 * kGiB; }

  std::optional<std::string> WhyUnsupported(const Contender& contender, const Case& test) const override {
    if (test.flavour != Flavour::kPlain) return "a command runs as it was built, with no sanitizer";
    if (contender.reclaim == Reclaim::kFree) return std::nullopt;
    return std::ranges::count(AllocatorOf(contender).regimes, Reclaim::kFree) > 0
               ? "a command frees its own memory; use --reclaim free"
               : "a command needs an allocator with release";
  }
};

std::unique_ptr<Work> MakeWork(const std::string& name, bool is_command) {
  if (is_command) return std::make_unique<CommandWork>(name);
  switch (KindOfWorkload(name)) {
    case WorkloadKind::kScenario:
      return std::make_unique<ScenarioWork>(name);
    case WorkloadKind::kTrace:
      return std::make_unique<TraceWork>(name);
    case WorkloadKind::kSource:
      return MakeSourceWork(name);
    case WorkloadKind::kBuiltIn:
      break;
  }
  return std::make_unique<Work>(name, FindWorkload(name));
}

}  // namespace

Job Work::FirstJob() const {
  Job job = DefaultJob(info_);
  job.workload = name_;
  return job;
}

std::uint64_t Work::DefaultHeapBytes(const Job& job) const {
  return FitDefaultHeap(std::clamp(256 * kMiB * job.threads, 512 * kMiB, HeapOptions::kMaxHeapBytes));
}

std::optional<std::string> Work::WhyUnsupported(const Contender& contender, const Case& /*test*/) const {
  if (AllocatorOf(contender).kind == Allocator::Kind::kJvm && !HotSpotHasWorkload(name_)) {
    return "only the four reference workloads are written in Java";
  }
  if (info_.needs == Needs::kGenerationalHeap && !UsesGenerationalHeap(contender)) {
    return "this workload needs the generational heap";
  }
  if (info_.needs == Needs::kAutomaticReclamation && contender.reclaim == Reclaim::kFree) {
    return "this workload cannot tell when to free; use --reclaim gc or count";
  }
  return std::nullopt;
}

void Work::Admit(const Job& job) const { CountOperations(job); }

const Work& WorkOf(const std::string& name, bool is_command) {
  static std::map<std::pair<std::string, bool>, std::unique_ptr<Work>> known;
  std::unique_ptr<Work>& work = known[{name, is_command}];
  if (!work) work = MakeWork(name, is_command);
  return *work;
}

std::optional<std::string> WhyUnsupported(const TrialSpec& spec) {
  if (auto why = WorkOf(spec.test).WhyUnsupported(spec.contender, spec.test)) return why;
  return WhyUnsupported(spec.contender, spec.test.flavour);
}

}  // namespace heaphammer
