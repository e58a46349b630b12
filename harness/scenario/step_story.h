#pragma once

#include <string>
#include <utility>

#include "workloads/scenario/step.h"

namespace heaphammer {

// The pointer that an allocation moved, before and after: a TLAB's top, the shared top, or the start of a hole.
std::pair<HeapAddress, HeapAddress> PointerMovedBy(const Allocation& allocation);

// Indented lines that say what the heap did, without the line and the statement.
std::string TellStep(const scenario::Step& step);

// What follows the statement for a step that stands for repeats: "999 more, in the TLAB: ..".
std::string TellRepeats(const scenario::Step& step);

}  // namespace heaphammer
