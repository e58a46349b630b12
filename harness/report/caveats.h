#pragma once

#include <span>
#include <vector>

#include "harness/report/report.h"
#include "harness/report/summary.h"

namespace heaphammer {

// What failed, what did not run, and what could mislead among the rest.
std::vector<Paragraph> CaveatsAbout(std::span<const CaseSummary> cases);

}  // namespace heaphammer
