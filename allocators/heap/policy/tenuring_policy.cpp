#include "allocators/heap/policy/tenuring_policy.h"

#include <cmath>

namespace heaphammer {
namespace {

constexpr std::uint64_t kLeastWeightPercent = 10;
constexpr double kPaddingDeviations = 3;

}  // namespace

void TenuringPolicy::AdjustThreshold(const AgeTable& ages, std::size_t survivor_bytes) {
  tenuring_.target_bytes = survivor_bytes * target_percent_ / 100;
  unsigned age = 1;
  for (std::size_t bytes = 0; age < tenuring_.max_threshold; ++age) {
    bytes = ages[age] + (policy_ == Policy::kHotSpot ? bytes : 0);
    if (bytes > tenuring_.target_bytes) break;
  }
  tenuring_.threshold = std::min(age, tenuring_.max_threshold);
}

void TenuringPolicy::SampleRefusal() {
  if (policy_ == Policy::kHotSpot) SamplePromotion(0);
}

void TenuringPolicy::SamplePromotion(std::size_t bytes) {
  const auto sample = static_cast<double>(bytes);
  ++samples_;
  if (policy_ == Policy::kTextbook) {
    average_ += (sample - average_) / static_cast<double>(samples_);
    return;
  }
  const std::uint64_t weight_percent = std::max(100 / samples_, kLeastWeightPercent);
  const double weight = static_cast<double>(weight_percent) / 100;
  average_ += weight * (sample - average_);
  if (bytes != 0) deviation_ += weight * (std::abs(sample - average_) - deviation_);
}

std::size_t TenuringPolicy::expected_promotion_bytes() const {
  return static_cast<std::size_t>(average_ + kPaddingDeviations * deviation_);
}

}  // namespace heaphammer
