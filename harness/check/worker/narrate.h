#pragma once

#include "harness/check/machine/event_log.h"

namespace heaphammer::check {

// Puts a replay's events into words, as the finding's rows. It leaves out what does not bear on the fault, and folds
// loops.
void Narrate(const EventLog& log, Finding& finding);

}  // namespace heaphammer::check
