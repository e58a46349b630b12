#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/report/ranking.h"

namespace heaphammer {

// Three lines: which contender is fastest, at what cost in memory, and what most qualifies that. Without a ranking, one
// line that says why there is none.
std::vector<std::string> WriteAnswer(std::span<const CaseSummary> cases, const std::optional<Ranking>& ranking);

}  // namespace heaphammer
