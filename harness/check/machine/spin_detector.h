#pragma once

#include <array>
#include <cstdint>

#include "harness/check/model/image.h"

namespace heaphammer::check {

// Suspects a thread of spinning when, undisturbed and within one call, it has taken thousands of steps or has three
// times seen the same value at the same place. This steers the search, and proves nothing.
class SpinDetector {
 public:
  // Returns whether the thread is now suspected. `seen` stands for the address and the value.
  [[gnu::always_inline]] bool Notice(Site site, std::uint64_t seen) {
    const std::uint64_t key = (seen + site * std::uint64_t{0x1000193}) * 0x9e3779b97f4a7c15;
    std::uint64_t& slot = recent_[key >> 56];
    suspicion_ += slot == key + stretch_ ? kSuspicious / 3 : 1;
    slot = key + stretch_;
    return suspicion_ >= kSuspicious;
  }

  void Forget() {
    ++stretch_;
    suspicion_ = 0;
  }

 private:
  static constexpr std::uint32_t kSuspicious = 3072;

  std::uint64_t stretch_ = 0;
  std::uint32_t suspicion_ = 0;
  std::array<std::uint64_t, 256> recent_{};
};

}  // namespace heaphammer::check
