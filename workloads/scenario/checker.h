#pragma once

#include "workloads/scenario/program.h"

namespace heaphammer::scenario {

// These throw ScenarioError for the mistakes that show only once all the classes, or all the code, has been read.
void CheckClasses(const Program& program);
void CheckInstructions(const Program& program);

}  // namespace heaphammer::scenario
