// Contenders ranked over all the cases of a sweep.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "harness/report/summary.h"

namespace heaphammer {

struct Standing {
  // The arithmetic and the geometric mean, over the cases, of `measure` of each series. Each case counts alike.
  double Mean(double (*measure)(const Series&)) const;
  double GeometricMean(double (*measure)(const Series&)) const;

  Contender contender;
  std::vector<const Series*> series{};  // One for each case.
  double score = 0;                     // The geometric mean of throughput.
};

// Fastest first. Only contenders whose every trial was good are ranked, lest failing a hard case should help.
std::vector<Standing> Rank(std::span<const CaseSummary> cases);

// The geometric mean, over the cases, of the paired ratios of throughput.
Estimate Lead(const Standing& ours, const Standing& theirs);

bool ClearlyFaster(const Standing& ahead, const Standing& behind);

// These two need at least two standings.

// What the first is held against: jemalloc, or else the runner-up.
const Standing& RivalIn(std::span<const Standing> standings);

// The labels of those that cannot be told from the first, as a phrase.
std::string LevelWithLeader(std::span<const Standing> standings);

}  // namespace heaphammer
