// Trials gathered by case and contender.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/measure/trial.h"

namespace heaphammer {

// The repeats of one contender in one case.
struct Series {
  bool complete() const { return others.empty(); }

  // All that follow need at least one good repeat.
  double throughput() const;  // The median, in operations a second.
  double spread() const;      // Half the range, as a share of the median.
  // The repeat in the middle by throughput. Counters come from it, so that they describe one real run.
  const Measurement& typical() const;
  std::uint64_t peak_rss_bytes() const;
  std::optional<std::uint64_t> longest_pause_ns() const;

  Contender contender;
  std::vector<Measurement> good{};  // In the order of their rounds.
  std::vector<Trial> others{};
};

struct CaseSummary {
  const Series* Find(const Contender& contender) const;

  Case test;
  std::vector<Series> series{};
};

// Cases and contenders come in the order of their first trials.
std::vector<CaseSummary> Summarize(std::span<const Trial> trials);

double Throughput(const Measurement& measured);

// The contender that ratios are taken to.
Contender ReferenceContender();

}  // namespace heaphammer
