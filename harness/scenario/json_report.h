#pragma once

#include "workloads/scenario/placement.h"
#include "workloads/scenario/run.h"
#include "workloads/scenario/transcript.h"

namespace heaphammer {

// Prints one object, with a line for each entry.
void PrintScenarioJson(const std::vector<scenario::Site>& sites, const scenario::Transcript& transcript,
                       const scenario::Outcome& outcome, bool with_steps);

}  // namespace heaphammer
