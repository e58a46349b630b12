#pragma once

#include "harness/report/report.h"
#include "harness/report/standings.h"

namespace heaphammer {

// A point for each ranked contender that has counters. Only collections are timed apart from the rest, so only they are
// ever named as the cause of a gap.
Paragraph Reasons(const League& league);

}  // namespace heaphammer
