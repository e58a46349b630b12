#include "harness/gate/pairs.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace heaphammer {
namespace {

using enum Comparison::Verdict;

// A disturbed gate gives up after this many rounds or this much time. By then a short disturbance has passed, and a
// large regression has shown in spite of a long one.
constexpr int kRoundsBeforeGivingUp = 8;
constexpr std::chrono::seconds kTimeBeforeGivingUp{6};

bool ReportsStarvation(const Trial& trial) {
  return !trial.ok() || (trial.measured->scheduling && trial.measured->scheduling->starved);
}

class PairRunner {
 public:
  PairRunner(const GatePlan& plan, const Allowances& allowances, std::chrono::duration<double> budget, Testbed& testbed)
      : plan_(plan), budget_(budget), testbed_(testbed), pair_times_(plan.cases.size()) {
    for (const GateCase& one : plan.cases) comparisons_.emplace_back(one, allowances, plan.cases.size());
  }

  std::vector<Comparison> Run() && {
    const Plan sweep = plan_.AsSweep();
    for (int round = 0; std::ranges::count(comparisons_, kOpen, &Comparison::verdict) > 0; ++round) {
      const bool waited = round >= kRoundsBeforeGivingUp || testbed_.elapsed() >= kTimeBeforeGivingUp;
      if (waited && std::ranges::any_of(comparisons_, IsDisturbed)) break;
      if (!RunRound(sweep.OrderOfRound(round))) break;
    }
    return std::move(comparisons_);
  }

 private:
  static bool IsDisturbed(const Comparison& comparison) {
    return comparison.verdict() == kOpen && comparison.disturbance() != Comparison::Disturbance::kNone;
  }

  // One regression ends the gate, so the case that is nearest to one gets every second pair. Returns whether to go on.
  bool RunRound(const std::vector<std::size_t>& order) {
    for (const std::size_t index : order) {
      if (comparisons_[index].verdict() != kOpen) continue;
      if (!RunPair(index)) return false;
      const auto suspect = std::ranges::min_element(comparisons_, {}, &Comparison::PairsToRegress);
      if (std::isfinite(suspect->PairsToRegress()) && !RunPair(suspect - comparisons_.begin())) return false;
    }
    return true;
  }

  // Returns whether to go on.
  bool RunPair(std::size_t index) {
    Comparison& comparison = comparisons_[index];
    const std::chrono::duration<double> start = testbed_.elapsed();
    if (start + pair_times_[index] > budget_) return false;
    // The order is random, so that any advantage of running first or second is noise and not bias.
    const bool head_first = testbed_.TossCoin();
    std::array<Trial, 2> trials;
    for (const bool is_head : {head_first, !head_first}) {
      trials[is_head] =
          testbed_.Run({comparison.gate_case().test, is_head ? plan_.head : plan_.base, comparison.pairs()});
    }
    const bool needs_probe = comparison.gate_case().timed && !std::ranges::all_of(trials, ReportsStarvation);
    comparison.Add(trials[0], trials[1], needs_probe ? testbed_.ProbeStarvation() : 0);
    pair_times_[index] = testbed_.elapsed() - start;
    return !comparison.regressed();
  }

  const GatePlan& plan_;
  std::chrono::duration<double> budget_;
  Testbed& testbed_;
  std::vector<Comparison> comparisons_;
  std::vector<std::chrono::duration<double>> pair_times_;  // Of each case's latest pair.
};

}  // namespace

std::vector<Comparison> RunPairs(const GatePlan& plan, const Allowances& allowances,
                                 std::chrono::duration<double> budget, Testbed& testbed) {
  return PairRunner(plan, allowances, budget, testbed).Run();
}

}  // namespace heaphammer
