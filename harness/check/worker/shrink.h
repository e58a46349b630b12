#pragma once

#include "harness/check/model/job.h"
#include "harness/check/search/execution.h"

namespace heaphammer::check {

// Returns the same kind of fault as the job's, at the same place if the job keeps going, without any reordering or
// spurious event that it can do without, and with as few operations and preemptions as a fixed amount of work finds. To
// save time it accepts weaker evidence than a search does, so the result counts only once it has been replayed.
Finding Shrink(Execution& execution, const Job& job);

}  // namespace heaphammer::check
