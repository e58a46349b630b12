#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "allocators/platform/units.h"
#include "harness/gate/cases.h"
#include "harness/gate/mean_ratio.h"

namespace heaphammer {

// How much more head may take than base. 0.05 is 5%.
struct Allowances {
  double time = 0.05;
  double memory = 0.10;
};

// In a heap of fixed size a wasteful allocator is no more resident than another, but fills Eden sooner.
enum class Quantity { kTime, kPeakMemory, kEdenBytes };
inline constexpr std::array kQuantities = {Quantity::kTime, Quantity::kPeakMemory, Quantity::kEdenBytes};

// One quantity as the pairs so far show it. All but the means are multiples of base's mean.
struct RatioInterval {
  bool exceeded() const { return low > limit; }
  bool within() const { return high < limit; }

  double base_mean;
  double head_mean;
  double ratio;
  double low;
  double high;  // Infinite while there are too few pairs.
  double limit;
};

// Judges head against base in one case, a pair of trials at a time. However often it is asked:
//   - if a mean of head's is beyond its allowance, the case passes in at most 5% of runs, provided that what
//     slows head comes in at least one trial in ten;
//   - if none is in any of the cases that run together, one of them regresses in at most 5% of runs.
// Passing needs no correction for the number of cases: a gate passes only if all do, the bad one among them.
class Comparison {
 public:
  // An interval cannot allow for slow trials that have not come yet. If one trial in ten is slow, this many pairs miss
  // them all in only 1.5% of runs.
  static constexpr int kLeastUndisturbedPairs = 40;

  // A few more bytes can make another huge page resident, in each thread's part of the heap.
  static constexpr double kRoundingBytes = 2.5 * kMiB;

  enum class Verdict { kOpen, kPass, kRegression, kHeadFailed, kBaseFailed, kMachineFault };

  // What keeps most pairs from counting towards a pass.
  enum class Disturbance { kNone, kStarved, kNoOverlap };

  Comparison(GateCase one, const Allowances& allowances, std::size_t cases)
      : case_(std::move(one)), allowances_(allowances), cases_(cases) {}

  // Only while the verdict is open. `starved` stands in for trials that do not report their own share.
  void Add(const Trial& base, const Trial& head, double starved = 0);

  Verdict verdict() const;
  bool regressed() const { return verdict() == Verdict::kRegression || verdict() == Verdict::kHeadFailed; }
  Disturbance disturbance() const;

  // Absent if the quantity is not judged in this case, or there is no pair.
  std::optional<RatioInterval> IntervalOf(Quantity quantity) const;

  // A guess at how many more pairs would show a regression. Infinite unless the case is open and leans that way.
  double PairsToRegress() const;

  const GateCase& gate_case() const { return case_; }
  int pairs() const { return peak_memory_.pairs(); }
  int starved_pairs() const { return time_.pairs() - unstarved_time_.pairs(); }
  // The pairs in which neither trial was starved, and head's threads overlapped.
  int undisturbed_pairs() const { return undisturbed_pairs_; }
  std::uint64_t fewest_full_collections() const { return fewest_full_collections_; }  // In any trial of base's.
  const std::optional<Trial>& failure() const { return failure_; }                    // The trial that ended it.

 private:
  void AddFailure(const Trial& base, const Trial& head);
  double LimitOf(Quantity quantity) const;
  RatioInterval IntervalFrom(const MeanRatio& ratio, Quantity quantity) const;

  GateCase case_;
  Allowances allowances_;
  std::size_t cases_;
  MeanRatio time_;
  MeanRatio unstarved_time_;
  MeanRatio peak_memory_;
  MeanRatio eden_bytes_;
  int undisturbed_pairs_ = 0;
  bool on_one_core_ = false;
  int machine_faults_ = 0;  // Since the last good pair.
  std::uint64_t fewest_full_collections_ = 0;
  std::optional<Trial> failure_;
  Verdict failure_verdict_ = Verdict::kOpen;
};

}  // namespace heaphammer
