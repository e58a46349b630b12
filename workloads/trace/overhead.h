#pragma once

#include "workloads/trace/script.h"

namespace heaphammer::trace {

// Wall nanoseconds an operation that the replay takes with no allocator: every block of a replayer is the same memory.
// It is the best of a few passes. The caller has reserved a thread for each replayer.
double ReplayOverheadNs(const Script& script);

// The processor time of one replay on this process's malloc. The caller has reserved a thread for each replayer.
double ReplayCpuSecondsOnMalloc(const Script& script);

}  // namespace heaphammer::trace
