// Keeps numbers that can differ between two correct runs out of a workload's checksum.
#pragma once

#include "workloads/scenario/program.h"

namespace heaphammer::scenario {

// What `get` and `poll` give depends on when collections ran, and what `hash` gives on the thread. This follows those
// results through data and through control flow, and removes all that they may reach from `print` statements and from
// Program::results. It errs on the side of removing. Call it before PlaceObjects.
void DropTimingDependentResults(Program& program);

}  // namespace heaphammer::scenario
