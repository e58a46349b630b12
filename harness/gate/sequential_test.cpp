#include "harness/gate/sequential_test.h"

namespace heaphammer {
namespace {

constexpr double kErrorChance = 0.05;
// Look k, from 0, gets c / ((k + c)(k + c + 1)) of that chance. The shares sum to 1; half goes to the first c looks.
constexpr double kLooksThatShareHalf = 4;

}  // namespace

void SequentialTest::Add(double ratio) {
  ratios_.push_back(ratio);
  if (ratios_.size() < next_look_pairs_) return;
  next_look_pairs_ += next_look_pairs_ / 2;
  Look();
}

void SequentialTest::Finish() {
  if (ratios_.size() > seen_pairs_) Look();
}

void SequentialTest::Look() {
  const double place = looks_++ + kLooksThatShareHalf;
  const double tail = kErrorChance * kLooksThatShareHalf / (place * (place + 1));
  const Estimate estimate = TrimmedMean(ratios_);
  seen_pairs_ = ratios_.size();
  reading_ = {estimate.value()};
  if (!estimate.bounded()) return;
  reading_.low = estimate.low(tail / static_cast<double>(comparisons_));
  reading_.high = estimate.high(tail);
  if (reading_.high < 1 + allowance_) decision_ = Decision::kPass;
  if (reading_.low > 1 + allowance_) decision_ = Decision::kRegression;
}

}  // namespace heaphammer
