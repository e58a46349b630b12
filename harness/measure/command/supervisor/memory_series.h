#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "harness/measure/command/outcome.h"

namespace heaphammer::command {

// The highest sample in each of a fixed number of equal slices of time. The slices double as the run goes on.
class MemorySeries {
 public:
  void Add(MemoryPoint sample) {
    while (sample.time_us / slice_us_ >= points_.size()) {
      slice_us_ *= 2;
      for (const MemoryPoint& point : std::exchange(points_, {})) Merge(point);
    }
    Merge(sample);
  }

  // Each has the time of its slice's last sample. A slice without one is all zero.
  const std::array<MemoryPoint, kMemoryPoints>& points() const { return points_; }

  std::uint64_t peak_bytes() const {
    return std::ranges::max(points_, {}, &MemoryPoint::resident_bytes).resident_bytes;
  }

 private:
  void Merge(MemoryPoint sample) {
    MemoryPoint& point = points_[sample.time_us / slice_us_];
    point = {std::max(point.time_us, sample.time_us), std::max(point.resident_bytes, sample.resident_bytes)};
  }

  std::uint64_t slice_us_ = 1000;
  std::array<MemoryPoint, kMemoryPoints> points_{};
};

}  // namespace heaphammer::command
