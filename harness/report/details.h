// Tables of what --measure asks for. docs/metrics.md defines their columns.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harness/report/report.h"
#include "harness/report/summary.h"

namespace heaphammer {

// Each has a section for every case that asked for it and has something to show. None is empty.
std::vector<Table> MakeDetailTables(std::span<const CaseSummary> cases);

// Absent unless full collections came often somewhere.
std::optional<Paragraph> ExplainFullCollections(std::span<const CaseSummary> cases);

}  // namespace heaphammer
