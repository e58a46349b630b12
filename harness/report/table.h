#pragma once

#include <span>

#include "harness/report/report.h"
#include "harness/report/summary.h"

namespace heaphammer {

// A section for each case, and in it a row for each contender.
Table MakeTable(std::span<const CaseSummary> cases);

}  // namespace heaphammer
