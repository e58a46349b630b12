#pragma once

#include "harness/check/binary/subject.h"

namespace heaphammer::check {

// Stops one thread again and again inside the allocator, and each time has a second thread free its blocks and
// allocate. Finishes the subject with a finding if the second cannot go on until the first does. Once to a process.
void StepThrough(Subject& subject, const BinaryCase& trial);

}  // namespace heaphammer::check
