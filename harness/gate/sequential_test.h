#pragma once

#include <cstddef>
#include <vector>

#include "harness/report/statistics.h"

namespace heaphammer {

// Decides from pairs of timings whether head is slower than base by more than an allowance, as early as it can.
//
// It looks at the data after 8 pairs, and then each time that they have grown by half. The looks share a 5% chance of
// error, so stopping at the first that decides keeps these promises:
//   - if head is slower by more than the allowance, it passes in at most 5% of runs;
//   - if none of the `comparisons` that run together is, any of them regresses in at most 5% of runs.
// Passing needs no correction for their number: a gate passes only if all do, the slow one among them.
class SequentialTest {
 public:
  enum class Decision { kOpen, kPass, kRegression };

  // As of the latest look. All are multiples of base's time.
  struct Reading {
    double ratio = 0;
    double low = 0;  // This and the next are 0 before the first look.
    double high = 0;
  };

  // An `allowance` of 0.05 is 5%.
  SequentialTest(double allowance, std::size_t comparisons) : allowance_(allowance), comparisons_(comparisons) {}

  // Takes head's time over base's. Only while the decision is open.
  void Add(double ratio);

  // Makes the next look early, because there will be no more pairs.
  void Finish();

  Decision decision() const { return decision_; }
  const Reading& reading() const { return reading_; }
  std::size_t pairs() const { return ratios_.size(); }

 private:
  void Look();

  double allowance_;
  std::size_t comparisons_;
  std::vector<double> ratios_;
  std::size_t next_look_pairs_ = 8;
  std::size_t seen_pairs_ = 0;
  int looks_ = 0;
  Reading reading_;
  Decision decision_ = Decision::kOpen;
};

}  // namespace heaphammer
