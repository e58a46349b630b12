#pragma once

#include <vector>

#include "harness/measure/trial.h"
#include "harness/sweep/sweep.h"

namespace heaphammer {

// Every trial, in the order to run them. A round holds each case once, with its contenders back to back, so that drift
// in the machine falls on all alike; each round starts with a different contender.
// Throws std::invalid_argument when the settings do not fit together.
std::vector<TrialSpec> PlanTrials(const Sweep& sweep);

}  // namespace heaphammer
