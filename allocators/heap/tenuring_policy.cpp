#include "allocators/heap/tenuring_policy.h"

#include <cmath>

namespace heaphammer {
namespace {

constexpr std::uint64_t kLeastWeightPercent = 10;
constexpr double kPaddingDeviations = 3;

}  // namespace

void TenuringPolicy::AdjustThreshold(const AgeTable& ages, std::size_t survivor_bytes) {
  const std::size_t target_bytes = survivor_bytes * target_percent_ / 100;
  unsigned age = 1;
  for (std::size_t sum = 0; age < max_threshold_ && (sum += ages[age]) <= target_bytes;) ++age;
  threshold_ = std::min(age, max_threshold_);
}

void TenuringPolicy::SamplePromotion(std::size_t bytes) {
  const std::uint64_t weight_percent = std::max(100 / ++samples_, kLeastWeightPercent);
  const double weight = static_cast<double>(weight_percent) / 100;
  const auto sample = static_cast<double>(bytes);
  average_ += weight * (sample - average_);
  if (bytes != 0) deviation_ += weight * (std::abs(sample - average_) - deviation_);
}

std::size_t TenuringPolicy::expected_promotion_bytes() const {
  return static_cast<std::size_t>(average_ + kPaddingDeviations * deviation_);
}

}  // namespace heaphammer
