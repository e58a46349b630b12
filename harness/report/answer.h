#pragma once

#include <span>
#include <vector>

#include "harness/report/axes.h"
#include "harness/report/report.h"

namespace heaphammer {

// Which contender is fastest, at what cost, with which settings, and why; then what failed and what could mislead.
std::vector<Paragraph> WriteAnswer(std::span<const CaseSummary> cases, std::span<const Curve> curves,
                                   std::span<const Trial> probes);

}  // namespace heaphammer
