#pragma once

#include "harness/report/ranking.h"
#include "harness/report/report.h"

namespace heaphammer {

// A point for each ranked contender that has counters. Only collections are timed apart from the rest, so only they are
// ever named as the cause of a gap.
Paragraph Reasons(const Ranking& ranking);

}  // namespace heaphammer
