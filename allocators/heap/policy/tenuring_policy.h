#pragma once

#include "allocators/heap/events.h"
#include "allocators/heap/options.h"

namespace heaphammer {

// The two rules about promotion: the age at which objects are tenured, and how much the promotion guarantee expects.
class TenuringPolicy {
 public:
  explicit TenuringPolicy(const HeapOptions& options)
      : policy_(options.policy),
        target_percent_(options.target_survivor_percent),
        tenuring_{options.max_tenuring_threshold, options.max_tenuring_threshold} {}

  const Tenuring& tenuring() const { return tenuring_; }

  // The threshold becomes the first age that overfills the target: together with all younger ages in HotSpot, and alone
  // in the textbook.
  void AdjustThreshold(const AgeTable& ages, std::size_t survivor_bytes);

  // Raises the threshold by `collections`, up to the maximum.
  void Postpone(unsigned collections) {
    tenuring_.threshold = std::min(tenuring_.threshold + collections, tenuring_.max_threshold);
  }

  // These record the outcome when an allocation calls for a minor collection. HotSpot counts a refusal as 0 bytes.
  void SamplePromotion(std::size_t bytes);
  void SampleRefusal();

  // HotSpot's weighted average plus three deviations, or the textbook's plain average.
  std::size_t expected_promotion_bytes() const;

 private:
  Policy policy_;
  unsigned target_percent_;
  Tenuring tenuring_;
  std::uint64_t samples_ = 0;
  double average_ = 0;
  double deviation_ = 0;
};

}  // namespace heaphammer
