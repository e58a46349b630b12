#pragma once

#include <span>

#include "harness/report/report.h"
#include "harness/report/summary.h"

namespace heaphammer {

// All that was set for the case, and what about it would mislead.
std::string TitleOf(const CaseSummary& summary);

// A section for each case, and in it a row for each contender.
Table MakeTable(std::span<const CaseSummary> cases);

}  // namespace heaphammer
