#pragma once

#include "harness/check/search/examiner.h"

namespace heaphammer::check {

// Searches one lane, until the job's limit or the first fault of safety. With a limit on schedules, the answer depends
// on the job alone.
Answer Search(Examiner& examiner, const Job& job);

}  // namespace heaphammer::check
