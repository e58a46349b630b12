#pragma once

#include <span>

#include "harness/report/report.h"
#include "harness/report/standings.h"

namespace heaphammer {

// A point for each contender: what its counters show, and which of them sets it behind the first.
Paragraph Reasons(std::span<const Standing> standings);

}  // namespace heaphammer
