// The trials, one for each BinaryCase::Method. A process runs one of them. A trial that returns has found nothing.
// The check runs sets of every kind of trial, and later sets have other sizes and seeds. A plugin gets only
// TryStepping and TryStress.
#pragma once

#include "harness/check/binary/subject.h"

namespace heaphammer::check {

void TryEdges(Subject& subject);
void TrySizes(Subject& subject);
void TryExhaustion(Subject& subject);
void TryPauses(Subject& subject);
void TryGrowth(Subject& subject);
void TryStepping(Subject& subject);  // For kStep, kInterleave and kLocks.
void TryFork(Subject& subject);
void TryStorm(Subject& subject);
void TryPipeline(Subject& subject);
void TryStress(Subject& subject);

}  // namespace heaphammer::check
