#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>

#include "harness/measure/metrics.h"

namespace heaphammer {

// By nearest rank. `at_rank(n)` is the nth least of `count` samples, from 1.
Percentiles PercentilesByRank(std::uint64_t count, std::uint64_t total, auto at_rank) {
  const auto at = [&](std::uint64_t in_10000) { return at_rank((count * in_10000 + 9999) / 10'000); };
  return {.p50 = at(5000),
          .p99 = at(9900),
          .p999 = at(9990),
          .max = at(10'000),
          .total = total,
          .p90 = at(9000),
          .p9999 = at(9999),
          .count = count};
}

// Exact, and absent when there are no samples. It sorts them.
inline std::optional<Percentiles> PercentilesOf(std::span<std::uint64_t> samples) {
  if (samples.empty()) return std::nullopt;
  std::ranges::sort(samples);
  return PercentilesByRank(samples.size(), std::reduce(samples.begin(), samples.end()),
                           [&](std::uint64_t rank) { return samples[rank - 1]; });
}

// Any number of samples in fixed memory. Values under 256 and the maximum are exact; others read high by under 0.8%.
class LatencyHistogram {
 public:
  void Add(std::uint64_t value) {
    const int shift = std::max(static_cast<int>(std::bit_width(value)) - kSignificantBits, 0);
    ++counts_[shift * kPerDoubling + (value >> shift)];
    total_ += value;
    max_ = std::max(max_, value);
  }

  LatencyHistogram& operator+=(const LatencyHistogram& other) {
    for (std::size_t bin = 0; bin < counts_.size(); ++bin) counts_[bin] += other.counts_[bin];
    total_ += other.total_;
    max_ = std::max(max_, other.max_);
    return *this;
  }

  std::optional<Percentiles> Summary() const {
    const std::uint64_t count = std::reduce(counts_.begin(), counts_.end());
    if (count == 0) return std::nullopt;
    return PercentilesByRank(count, total_, [&](std::uint64_t rank) {
      std::size_t bin = 0;
      for (; rank > counts_[bin]; ++bin) rank -= counts_[bin];
      const std::size_t shift = std::max<std::size_t>(bin / kPerDoubling, 1) - 1;
      return std::min<std::uint64_t>(((bin - shift * kPerDoubling + 1) << shift) - 1, max_);
    });
  }

 private:
  static constexpr int kSignificantBits = 8;
  static constexpr std::size_t kPerDoubling = std::size_t{1} << (kSignificantBits - 1);

  std::array<std::uint64_t, (64 - kSignificantBits + 2) * kPerDoubling> counts_{};
  std::uint64_t total_ = 0;
  std::uint64_t max_ = 0;
};

}  // namespace heaphammer
