#pragma once

#include "workloads/scenario/program.h"

namespace heaphammer::scenario {

// Throws ScenarioError for the mistakes that show only once the whole file has been read.
void Check(const Program& program);

}  // namespace heaphammer::scenario
