#pragma once

#include <span>
#include <vector>

#include "harness/report/report.h"
#include "harness/report/summary.h"

namespace heaphammer {

// Which contender is fastest, at what cost, and why; then what failed and what could mislead. `cases` is not empty.
std::vector<Paragraph> WriteAnswer(std::span<const CaseSummary> cases);

}  // namespace heaphammer
