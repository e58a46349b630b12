#pragma once

#include <span>
#include <vector>

#include "harness/report/report.h"
#include "harness/report/summary.h"

namespace heaphammer {

// A row for each case, with each contender's speed as a multiple of the reference's. Contenders are divided among as
// many tables as it takes to fit a screen's width.
std::vector<Table> MakeOverview(std::span<const CaseSummary> cases);

}  // namespace heaphammer
