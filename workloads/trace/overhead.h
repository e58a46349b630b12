#pragma once

#include "workloads/trace/script.h"

namespace heaphammer::trace {

// Wall nanoseconds an operation that the replay takes with no allocator: every block of a lane is the same memory.
// It is the best of a few passes. The caller has reserved a thread for each lane.
double ReplayOverheadNs(const Script& script);

// The processor time of one replay on this process's malloc. The caller has reserved a thread for each lane.
double ReplayCpuSecondsOnMalloc(const Script& script);

}  // namespace heaphammer::trace
