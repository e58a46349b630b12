// Heap sizes given as multiples of the smallest that works.
#pragma once

#include <cstdint>
#include <functional>

#include "harness/sweep/plan.h"

namespace heaphammer {

using Probe = std::function<TrialStatus(const TrialSpec&)>;

// Bisects to within 2 MiB or 3%, starting from the spec's own heap, which it may first double. 0 if no heap works.
std::uint64_t SmallestHeapBytes(TrialSpec spec, const Probe& probe);

// Sizes each case that has a `heap_percent`, from the smallest heap in which all contenders that it bounds can work.
// The same answers from `probe` bring the same questions, so stored ones resume it.
void SizeHeaps(Plan& plan, const Probe& probe);

}  // namespace heaphammer
