#pragma once

#include <vector>

#include "harness/check/machine/event.h"

namespace heaphammer::check {

// Puts a replay's events into words, leaving out what does not bear on the fault and folding loops.
std::vector<Row> Narrate(const std::vector<Event>& events, Fault fault);

}  // namespace heaphammer::check
