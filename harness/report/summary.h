// Trials gathered by case and contender.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/measure/trial.h"
#include "harness/report/statistics.h"

namespace heaphammer {

// The repeats of one contender in one case.
struct Series {
  bool complete() const { return others.empty(); }

  // All that follow need at least one good repeat.
  double throughput() const { return speed.value(); }
  double spread() const;  // Half the range, as a share of the throughput.
  // The repeat in the middle by throughput. Counters come from it, so that they describe one real run.
  const Measurement& typical() const;
  std::uint64_t peak_rss_bytes() const;
  std::optional<std::uint64_t> longest_pause_ns() const;

  Contender contender;
  std::vector<Measurement> good{};
  std::vector<int> rounds{};  // Of each good repeat.
  Estimate speed{};           // Of the good repeats, in operations a second.
  std::vector<Trial> others{};
};

// Where a case lies along one setting.
struct Coordinate {
  enum class Kind { kThreads, kWork, kHeap, kFlag, kSwitch };

  Kind kind;
  std::string name;
  std::string text;
  double number;
};

struct CaseSummary {
  const Series* Find(const Contender& contender) const;

  Case test;
  std::vector<Series> series{};
  std::vector<Coordinate> varied{};  // The settings in which the cases of its workload differ.
};

// Cases are grouped by flavour, plain first, and then by workload. Otherwise workloads, cases and contenders come in
// the order of their first trials.
std::vector<CaseSummary> Summarize(std::span<const Trial> trials);

// These take cases in that order.
std::span<const CaseSummary> Unsanitized(std::span<const CaseSummary> cases);
std::vector<std::span<const CaseSummary>> SplitByWorkload(std::span<const CaseSummary> cases);

// The case that stands for its workload in detailed figures: the last with the most threads that did not outnumber the
// cores, or else the fewest.
const CaseSummary& Busiest(std::span<const CaseSummary> cases);

// The throughput of one over the other's, round by round, so that what slowed a whole round cancels. Without rounds in
// common it has no interval. Both have a good repeat.
Estimate PairedRatio(const Series& ours, const Series& theirs);

// The largest margin of a ratio to the first contender without failures, or its own if it is alone. Absent if all
// failed.
std::optional<double> WidestMargin(const CaseSummary& summary);

double Throughput(const Measurement& measured);

// The contender that ratios are taken to.
Contender ReferenceContender();

}  // namespace heaphammer
