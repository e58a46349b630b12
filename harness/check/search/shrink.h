#pragma once

#include "harness/check/search/examiner.h"

namespace heaphammer::check {

// Returns the same kind of fault with as few operations and preemptions as a fixed amount of work finds. To save time
// it accepts weaker evidence than a search does, so the result counts only once it has been replayed.
Finding Shrink(Examiner& examiner, Finding finding);

}  // namespace heaphammer::check
