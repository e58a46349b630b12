// What the results of a replayed trace say of the program that it was recorded from, and what they do not.
#pragma once

#include <optional>
#include <span>

#include "harness/report/report.h"
#include "harness/report/summary.h"

namespace heaphammer {

// A point for each trace among `cases`, which are in the order that Summarize gives. Absent if no trace was replayed.
std::optional<Paragraph> ExplainReplays(std::span<const CaseSummary> cases);

}  // namespace heaphammer
