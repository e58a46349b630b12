#include "harness/gate/cases.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "allocators/platform/units.h"
#include "harness/measure/work.h"
#include "harness/report/axes.h"
#include "harness/sweep/smallest_heap.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

// Many short pairs tell more than a few long ones: the machine's speed has less time to drift within each.
constexpr double kTrialSeconds = 0.01;
// Pilots aim longer, or a first touch of the heap could pass for the whole of a short trial's work.
constexpr double kPilotSeconds = 4 * kTrialSeconds;
constexpr int kPilots = 4;
constexpr std::uint64_t kPilotOpsDivisor = 100;
constexpr std::uint64_t kLeastFullCollections = 2;
constexpr int kMostDoublings = 6;
constexpr int kMostDefaultThreads = 4;

// A live set that so short a trial can fill, and a heap in which it collects. Sizes are for each thread.
struct SmallSetting {
  const char* workload;
  const char* parameter;
  std::uint64_t value;
  std::uint64_t heap_bytes;
  std::uint64_t young_bytes;  // If not 0, it is too small for the live set, which is promoted and dies in old.
};
constexpr std::array<SmallSetting, 2> kSmallSettings = {
    {{"trees", "depth", 14, 16 * kMiB, 0}, {"cache", "slots", 8192, 8 * kMiB, 2 * kMiB}}};

Contender OnlyVariantOf(const std::string& backend, const Sweep& sweep) {
  const std::vector<Contender> variants = VariantsOf(backend, sweep);
  if (variants.size() > 1) {
    throw std::invalid_argument("gate takes one value of --reclaim, --access, --policy and --calls");
  }
  return variants.front();
}

bool ChoosesOps(const Sweep& sweep, const Case& test) {
  return WorkOf(test).fixed() || sweep.ops.contains("") || sweep.ops.contains(test.job.workload);
}

// The user's workloads again on several threads. Of the default ones: the fast path, and then refills under a collector
// or else releases from another thread.
std::vector<Case> ContendedCases(Sweep sweep, bool by_default, bool collected, int cores) {
  // Where a core can be spared, other work on the machine has it.
  sweep.threads = {std::clamp(cores - 1, 2, kMostDefaultThreads)};
  // The workloads that are left out below are named too, since the user may have set their parameters.
  if (by_default) sweep.workloads = {"churn", collected ? "mixed" : "server", "trees", "cache"};
  std::vector<Case> cases = MakePlan(sweep).cases;
  std::erase_if(cases, [&](const Case& test) {
    const std::string& workload = test.job.workload;
    return WorkOf(test).fixed() || (by_default && (workload == "trees" || workload == "cache"));
  });
  return cases;
}

// Some 60 MiB are live, beside which the process's own few MiB and the rounding to huge pages are small. A first touch
// of so many pages takes too uneven a time to judge.
GateCase FootprintCase() {
  Case test = {DefaultJob(FindWorkload("cache")), 512 * kMiB};
  test.job.ops = 2 * test.job.parameters.at("slots");
  return {.test = test, .name = "cache with a large table", .timed = false};
}

void Shrink(GateCase& one, const Sweep& sweep, bool collected) {
  Case& test = one.test;
  for (const auto& [workload, parameter, value, heap_bytes, young_bytes] : kSmallSettings) {
    const bool chosen =
        sweep.parameters.contains(parameter) || sweep.parameters.contains(fmt::format("{}.{}", workload, parameter));
    if (test.job.workload != workload || chosen) continue;
    test.job.parameters[parameter] = value;
    if (!collected || !sweep.heaps.empty() || !sweep.flags.empty()) continue;
    test.heap_bytes = heap_bytes * test.job.threads;
    one.collects_fully = young_bytes != 0;
    if (one.collects_fully) test.flags = {"-Xmn" + FormatSize(young_bytes * test.job.threads)};
  }
}

// Scales the operations until base takes about kTrialSeconds.
void Shorten(Case& test, const std::function<Trial(const Case&)>& run_base) {
  const auto most_ops = static_cast<double>(test.job.ops);
  test.job.ops = std::max<std::uint64_t>(test.job.ops / kPilotOpsDivisor, 1);
  // The best rate counts, since fixed costs and disturbances only ever lower it.
  double ops_per_second = 0;
  for (int pilot = 0; pilot < kPilots; ++pilot) {
    const Trial trial = run_base(test);
    if (!trial.ok()) return;
    ops_per_second = std::max(ops_per_second, static_cast<double>(test.job.ops) / trial.measured->seconds);
    const double seconds = pilot + 1 < kPilots ? kPilotSeconds : kTrialSeconds;
    const double ops = std::clamp(ops_per_second * seconds, std::max(most_ops / 1000, 1.0), most_ops);
    test.job.ops = static_cast<std::uint64_t>(ops);
  }
}

// A slow base needs longer to fill the old generation. One that never collects it keeps its short trials.
void LengthenToFullCollections(Case& test, const std::function<Trial(const Case&)>& run_base) {
  Case longer = test;
  for (int doublings = 0; doublings <= kMostDoublings; ++doublings, longer.job.ops *= 2) {
    const Trial trial = run_base(longer);
    if (!trial.ok()) return;
    if (trial.measured->collections.full < kLeastFullCollections) continue;
    test = longer;
    return;
  }
}

}  // namespace

Plan GatePlan::AsSweep() const {
  Plan plan = {{}, {base, head}};
  for (const GateCase& one : cases) plan.cases.push_back(one.test);
  return plan;
}

GatePlan PlanGate(const std::string& base, const std::string& head, Sweep sweep, int cores) {
  sweep.backends = {base, head};
  sweep.repeats = 1;
  std::vector<Case> tests = MakePlan(sweep).cases;
  GatePlan plan = {OnlyVariantOf(base, sweep), OnlyVariantOf(head, sweep)};
  const bool collected = plan.base.reclaim == Reclaim::kGc || plan.head.reclaim == Reclaim::kGc;
  const bool by_default = sweep.workloads.empty();
  if (sweep.threads.empty()) {
    std::ranges::move(ContendedCases(sweep, by_default, collected, cores), std::back_inserter(tests));
  }

  // Cases are named before they are sized, so that a name holds only what the user varied.
  std::vector<CaseSummary> summaries;
  summaries.reserve(tests.size());
  for (const Case& test : tests) summaries.push_back({test});
  FindVaried(summaries);
  for (const CaseSummary& summary : summaries) {
    const Case& test = summary.test;
    GateCase one = {.test = test,
                    .name = test.command ? test.job.workload : NameOf(summary),
                    // Nothing tells how many threads a command has.
                    .contended = test.job.threads > 1 || (test.command && sweep.threads.empty()),
                    .scaled = !ChoosesOps(sweep, test)};
    if (one.scaled) Shrink(one, sweep, collected);
    plan.cases.push_back(std::move(one));
  }
  if (by_default) plan.cases.push_back(FootprintCase());
  return plan;
}

void SizeCases(GatePlan& plan, const std::function<Trial(const TrialSpec&)>& run) {
  const auto run_base = [&](const Case& test) { return run({test, plan.base}); };
  for (GateCase& one : plan.cases) {
    if (one.scaled) Shorten(one.test, run_base);
    if (one.collects_fully && plan.base.reclaim == Reclaim::kGc) LengthenToFullCollections(one.test, run_base);
  }
  Plan sized = plan.AsSweep();
  SizeHeaps(sized, [&](const TrialSpec& spec) { return run(spec).status; });
  for (std::size_t index = 0; index < sized.cases.size(); ++index) plan.cases[index].test = sized.cases[index];
}

}  // namespace heaphammer
