// One function for each kind of allocator. Each runs once in a process, and throws std::bad_alloc when memory runs out.
#pragma once

#include "harness/measure/trial.h"

namespace heaphammer {

Measurement MeasureMalloc(const TrialSpec& spec);
Measurement MeasureReleasingBackend(const TrialSpec& spec);
Measurement MeasureHeap(const TrialSpec& spec);

// A child's main function: reads a trial from standard input, measures it, and writes it to standard output.
int ServeTrial(Measurement (*measure)(const TrialSpec&));

}  // namespace heaphammer
