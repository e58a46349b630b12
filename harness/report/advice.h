// The parts of the answer that settle one choice each.
#pragma once

#include <span>
#include <vector>

#include "harness/report/axes.h"
#include "harness/report/ranking.h"
#include "harness/report/report.h"

namespace heaphammer {

// For each workload: the fastest contender, its lead, and its memory. No points where nothing can be compared.
Paragraph WinnersByWorkload(std::span<const CaseSummary> cases);

// Its memory at its worst, its longest pause and its processor time, against its rival's.
Paragraph CostsOfTheLeader(const Ranking& ranking);

// For each heap flag or heap size that was swept: the smallest value within 5% of the best.
std::vector<Paragraph> BestSettings(std::span<const Curve> curves);

// What the search for the smallest heap found for each contender.
Paragraph SmallestHeaps(std::span<const Trial> probes);

}  // namespace heaphammer
