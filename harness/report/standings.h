// Contenders ranked over all the cases of a sweep.
#pragma once

#include <span>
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
  std::vector<double> round_scores{};   // The same for each round alone.
};

// Fastest first. Only contenders whose every trial was good are ranked, lest failing a hard case should help.
std::vector<Standing> Rank(std::span<const CaseSummary> cases);

// Whether `ahead` leads by more than noise: by 5%, with its worst round above the other's best.
bool ClearlyFaster(const Standing& ahead, const Standing& behind);

}  // namespace heaphammer
