// One worker's search. Each goes on until the job's limit, or until the verdict is settled. With a limit on schedules,
// the answer depends on the job alone.
#pragma once

#include "harness/check/clients/allocator_execution.h"
#include "harness/check/model/job.h"

namespace heaphammer::check {

// Divides the work among families of clients.
void SearchAllocator(AllocatorExecution& execution, const Job& job, Answer& answer);

// A probe, and the first worker of a search, try to exhaust the program. The rest of the work goes to sampling.
void SearchProgram(Execution& execution, const Job& job, Answer& answer);

}  // namespace heaphammer::check
