#pragma once

#include <optional>
#include <string>

#include "allocators/collectors/collectors.h"

namespace heaphammer {

// Follows every reference from the roots, sharing no code with the collectors, and describes the first thing wrong:
// a reference that is not to an object in a used part of the heap, a bad header, objects that overlap one another or
// a hole, or an old-to-young reference that a scavenge would miss. The world is stopped and Eden's extent is known.
std::optional<std::string> FindCorruption(Generations& generations, const ClassTable& classes, const RootSet& roots);

}  // namespace heaphammer
