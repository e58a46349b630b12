// Trials gathered by case and contender.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/measure/trial.h"
#include "harness/report/statistics.h"

namespace heaphammer {

// What one repeat cost.
using Cost = double (*)(const Measurement& measured);
double SecondsPerOperation(const Measurement& measured);
double CpuSecondsPerOperation(const Measurement& measured);
double PeakBytes(const Measurement& measured);

// The repeats of one contender in one case.
struct Series {
  // Whether it has a good repeat, and no failure other than a fault of the machine.
  bool complete() const;

  std::size_t repeats() const { return good.size() + set_aside.size() + others.size(); }

  // All that follow need at least one good repeat.
  double throughput() const { return speed.value(); }
  std::vector<double> Costs(Cost cost) const;
  // The repeat in the middle by throughput. Counters come from it, so that they describe one real run.
  const Measurement& typical() const;
  std::uint64_t peak_rss_bytes() const;
  std::optional<std::uint64_t> longest_pause_ns() const;

  Contender contender;
  std::vector<Measurement> good{};
  std::vector<int> rounds{};  // Of each good repeat.
  Estimate speed{};           // Operations a second: the inverse of their mean time in the good repeats.
  std::vector<Trial> others{};
  // Repeats that would be good, had their threads not waited far longer for a core than in most. No figure uses them.
  std::vector<Measurement> set_aside{};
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
  // Null unless the contender is here and complete.
  const Series* Completed(const Contender& contender) const;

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

// Two contenders in one case. Both have a good repeat.
struct Match {
  const Series* ours;
  const Series* theirs;
};

// Our mean cost over theirs in the rounds that both ran, as a geometric mean of one or more cases. If in some case they
// shared no round, all their rounds count there, and there is no interval.
Estimate CostRatio(std::span<const Match> matches, Cost cost);

// Our throughput over theirs, by CostRatio.
Estimate PairedRatio(const Series& ours, const Series& theirs);

// The largest margin of a ratio to the first contender without failures, or its own if it is alone. Absent if all
// failed.
std::optional<double> WidestMargin(const CaseSummary& summary);

double Throughput(const Measurement& measured);

// Each once, in the order of their first trials.
std::vector<Contender> ContendersIn(std::span<const CaseSummary> cases);

// The one that ratios are taken to: jemalloc, or else the first. There is at least one candidate.
const Contender& ReferenceAmong(std::span<const Contender> candidates);

}  // namespace heaphammer
