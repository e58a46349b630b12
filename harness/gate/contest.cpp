#include "harness/gate/contest.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace heaphammer {
namespace {

using enum Comparison::Verdict;

// Either is enough for a short disturbance to pass, and for a plain regression to show in spite of a long one.
constexpr int kRoundsBeforeGivingUp = 8;
constexpr std::chrono::seconds kTimeBeforeGivingUp{6};

bool ReportsStarvation(const Trial& trial) {
  return !trial.ok() || (trial.measured->scheduling && trial.measured->scheduling->starved);
}

class Contest {
 public:
  Contest(const GatePlan& plan, const Allowances& allowances, std::chrono::duration<double> budget, Testbed& testbed)
      : plan_(plan), budget_(budget), testbed_(testbed), pair_times_(plan.cases.size()) {
    for (const GateCase& one : plan.cases) comparisons_.emplace_back(one, allowances, plan.cases.size());
  }

  std::vector<Comparison> Run() && {
    const Plan sweep = plan_.AsSweep();
    for (int round = 0; std::ranges::count(comparisons_, kOpen, &Comparison::verdict) > 0; ++round) {
      const bool waited = round >= kRoundsBeforeGivingUp || testbed_.elapsed() >= kTimeBeforeGivingUp;
      if (waited && std::ranges::any_of(comparisons_, IsHindered)) break;
      if (!RunRound(sweep.OrderOfRound(round))) break;
    }
    return std::move(comparisons_);
  }

 private:
  static bool IsHindered(const Comparison& comparison) {
    return comparison.verdict() == kOpen && comparison.hindrance() != Comparison::Hindrance::kNone;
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
    // By lot, so that whatever the first or the second of a pair suffers is noise and not bias.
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

std::vector<Comparison> RunContest(const GatePlan& plan, const Allowances& allowances,
                                   std::chrono::duration<double> budget, Testbed& testbed) {
  return Contest(plan, allowances, budget, testbed).Run();
}

}  // namespace heaphammer
