#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/report/report.h"
#include "harness/report/summary.h"

namespace heaphammer {

// All that was set for the case, and what about it would mislead.
std::string TitleOf(const CaseSummary& summary);

// A section for each case, and in it a row for each contender. A table ends where commands give way to other
// workloads, or where the reference is another.
std::vector<Table> MakeTables(std::span<const CaseSummary> cases);

// What each contender that has a definition or options ran with. Absent if none has.
std::optional<Paragraph> OptionsOfContenders(const Results& results);

}  // namespace heaphammer
