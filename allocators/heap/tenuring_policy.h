#pragma once

#include "allocators/collectors/collectors.h"
#include "allocators/heap/options.h"

namespace heaphammer {

// HotSpot's two rules about promotion: at what age, and whether old can be trusted to take it.
class TenuringPolicy {
 public:
  explicit TenuringPolicy(const HeapOptions& options)
      : max_threshold_(options.max_tenuring_threshold),
        target_percent_(options.target_survivor_percent),
        threshold_(max_threshold_) {}

  unsigned threshold() const { return threshold_; }

  // The threshold becomes the first age at which it and the younger ages together overfill the target.
  void AdjustThreshold(const AgeTable& ages, std::size_t survivor_bytes);

  // Records what an allocation's minor collection promoted: 0 if the guarantee refused it.
  void SamplePromotion(std::size_t bytes);

  // The weighted average of the samples, plus three deviations.
  std::size_t expected_promotion_bytes() const;

 private:
  unsigned max_threshold_;
  unsigned target_percent_;
  unsigned threshold_;
  std::uint64_t samples_ = 0;
  double average_ = 0;
  double deviation_ = 0;
};

}  // namespace heaphammer
