#include "harness/gate/gate.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <random>
#include <stdexcept>

#include "allocators/platform/units.h"
#include "harness/measure/trial_runner.h"
#include "harness/report/axes.h"
#include "harness/support/text.h"
#include "harness/sweep/origin.h"
#include "harness/sweep/plan.h"
#include "harness/sweep/progress.h"
#include "harness/sweep/smallest_heap.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

// Many short pairs tell more than a few long ones: the machine's speed has less time to drift within each.
constexpr double kTrialSeconds = 0.02;
constexpr std::chrono::milliseconds kShortTrialTimeout = std::chrono::seconds(30);
constexpr std::uint64_t kPilotOpsDivisor = 100;

// Live sets that so short a trial can fill and collect.
struct SmallParameter {
  const char* workload;
  const char* name;
  std::uint64_t value;
};
constexpr std::array<SmallParameter, 2> kSmallParameters = {{{"trees", "depth", 14}, {"cache", "slots", 8192}}};
constexpr std::uint64_t kSmallHeapBytes = 16 * kMiB;

Contender OnlyVariantOf(const std::string& backend, const Sweep& sweep) {
  const std::vector<Contender> variants = VariantsOf(backend, sweep);
  if (variants.size() > 1)
    throw std::invalid_argument("gate takes one value of --reclaim, --access, --policy and --calls");
  return variants.front();
}

bool ChoosesOps(const Sweep& sweep, const Job& job) {
  return sweep.ops.contains("") || sweep.ops.contains(job.workload) || ScriptOf(job.workload) != nullptr;
}

Plan PlanOf(const Gate& gate) {
  Sweep sweep = gate.cases;
  sweep.backends = {gate.base, gate.head};
  sweep.repeats = 1;
  Plan plan = MakePlan(sweep);
  plan.contenders = {OnlyVariantOf(gate.base, sweep), OnlyVariantOf(gate.head, sweep)};
  for (Case& test : plan.cases) {
    for (const auto& [workload, name, value] : kSmallParameters) {
      const bool chosen =
          sweep.parameters.contains(name) || sweep.parameters.contains(fmt::format("{}.{}", workload, name));
      if (test.job.workload != workload || chosen || ChoosesOps(sweep, test.job)) continue;
      test.job.parameters[name] = value;
      if (sweep.heaps.empty() && sweep.flags.empty()) test.heap_bytes = kSmallHeapBytes * test.job.threads;
    }
  }
  return plan;
}

// A head that hangs must not hold up CI for minutes where base takes milliseconds.
std::chrono::milliseconds TimeoutOf(const Gate& gate, const Plan& plan) {
  const bool any_long =
      std::ranges::any_of(plan.cases, [&](const Case& test) { return ChoosesOps(gate.cases, test.job); });
  return any_long ? gate.cases.timeout : std::min(gate.cases.timeout, kShortTrialTimeout);
}

class Contest {
 public:
  explicit Contest(const Gate& gate)
      : gate_(gate), plan_(PlanOf(gate)), runner_(plan_.Round(0), TimeoutOf(gate, plan_)) {}

  GateResult Run() {
    began_ = Clock::now();
    for (Case& test : plan_.cases) {
      if (!ChoosesOps(gate_.cases, test.job)) Shorten(test);
    }
    SizeHeaps(plan_, [&](const TrialSpec& spec) { return RunShowing(spec).status; });
    GateResult result = {plan_.contenders[0], plan_.contenders[1], gate_.allowance};
    std::vector<CaseSummary> summaries;
    summaries.reserve(plan_.cases.size());
    for (const Case& test : plan_.cases) summaries.push_back({test});
    FindVaried(summaries);
    for (const CaseSummary& summary : summaries) {
      result.comparisons.push_back({summary, SequentialTest(gate_.allowance, summaries.size())});
    }
    RunRounds(result.comparisons);
    for (Comparison& comparison : result.comparisons) {
      if (comparison.open()) comparison.test.Finish();
    }
    result.seconds = std::chrono::duration<double>(Clock::now() - began_).count();
    result.machine = OriginOf(runner_.conditions()).machine;
    return result;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Trial RunShowing(const TrialSpec& spec) {
    progress_.Starting(spec);
    Trial trial = runner_.Run(spec);
    progress_.Finished();
    return trial;
  }

  // Scales the operations until base takes about kTrialSeconds. These trials are not counted.
  void Shorten(Case& test) {
    const auto most_ops = static_cast<double>(test.job.ops);
    test.job.ops = std::max<std::uint64_t>(test.job.ops / kPilotOpsDivisor, 1);
    // Twice, since fixed costs make up much of the first.
    for (int pilot = 0; pilot < 2; ++pilot) {
      const Trial trial = RunShowing({test, plan_.contenders[0]});
      if (!trial.ok()) return;
      const double ops = static_cast<double>(test.job.ops) * kTrialSeconds / trial.measured->seconds;
      test.job.ops = static_cast<std::uint64_t>(std::clamp(ops, std::max(most_ops / 1000, 1.0), most_ops));
    }
  }

  void RunRounds(std::vector<Comparison>& comparisons) {
    const auto regressed = [](const Comparison& comparison) {
      return comparison.head_failed || comparison.test.decision() == SequentialTest::Decision::kRegression;
    };
    std::vector<Clock::duration> pair_times(comparisons.size());
    for (int round = 0; std::ranges::any_of(comparisons, &Comparison::open); ++round) {
      for (const std::size_t index : plan_.OrderOfRound(round)) {
        if (!comparisons[index].open()) continue;
        const Clock::time_point start = Clock::now();
        if (start + pair_times[index] - began_ > gate_.budget) return;
        RunPair(comparisons[index], round);
        pair_times[index] = Clock::now() - start;
      }
      if (std::ranges::any_of(comparisons, regressed)) return;
    }
  }

  void RunPair(Comparison& comparison, int round) {
    // By lot, so that whatever the first or the second of a pair suffers is noise and not bias.
    const bool head_first = std::bernoulli_distribution()(lots_);
    std::array<Trial, 2> trials;
    for (const bool is_head : {head_first, !head_first}) {
      trials[is_head] = RunShowing({comparison.summary.test, plan_.contenders[is_head], round});
    }
    const auto& [base, head] = trials;
    if (!base.ok() || !head.ok()) {
      // What neither can run is no fault of head's; a crash is, whatever base did.
      comparison.head_failed = !head.ok() && (base.ok() || (head.failed() && head.status != TrialStatus::kOutOfMemory));
      comparison.failure = comparison.head_failed ? head : base;
      std::fputs(comparison.failure->log.c_str(), stderr);
      return;
    }
    comparison.test.Add(Throughput(*base.measured) / Throughput(*head.measured));
    comparison.base_peak_bytes = std::max(comparison.base_peak_bytes, base.measured->peak_rss_bytes);
    comparison.head_peak_bytes = std::max(comparison.head_peak_bytes, head.measured->peak_rss_bytes);
  }

  const Gate& gate_;
  Plan plan_;
  TrialRunner runner_;
  ProgressLine progress_{"trial"};
  std::random_device lots_;
  Clock::time_point began_;
};

}  // namespace

GateResult RunGate(const Gate& gate) { return Contest(gate).Run(); }

double ParseAllowance(const std::string& text) {
  const std::string trimmed = Trimmed(text);
  const std::string number = Trimmed(trimmed.substr(0, trimmed.size() - 1));
  double percent = 0;
  const char* const end = std::from_chars(number.data(), number.data() + number.size(), percent).ptr;
  const bool plausible = percent > 0 && percent <= 1000;
  // Without its sign, 0.5 could be a half or half a percent.
  if (!trimmed.ends_with('%') || end != number.data() + number.size() || !plausible) {
    throw std::invalid_argument(fmt::format("--max-slowdown: '{}' is not a percentage above 0, such as 5%", text));
  }
  return percent / 100;
}

}  // namespace heaphammer
