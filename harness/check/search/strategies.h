// Ways to choose schedules for the program that an Examiner has open. Each runs whole executions, and throws as they
// do.
#pragma once

#include "harness/check/search/examiner.h"

namespace heaphammer::check {

// One execution, switching threads at random.
void RunRandomly(Examiner& examiner, Random& random);

// One execution by PCT (Burckhardt et al., 2010): the thread of highest priority runs, and at a few random steps the
// running thread's priority drops below all others.
void RunByPriority(Examiner& examiner, Random& random);

// One execution in which one or two threads sleep in mid-call while the others go on. A sleeper may be woken just when
// the word that it is about to use has changed and come back, however long that takes.
void RunWithStall(Examiner& examiner, Random& random);

// One execution in which thread 0 sleeps just before it goes back to a word that it has used, as a CAS does after a
// load, and wakes when thread 1 has changed that word and changed it back.
void RunUntilWordReturns(Examiner& examiner, Random& random);

// One execution in which thread 0 makes a call before each of the others' attempts, until they give up their retry
// loops for whatever they fall back on.
void RunStarving(Examiner& examiner, Random& random);

// One execution that tries a random periodic schedule, in the hope that no call ever returns under it.
void RunPeriodically(Examiner& examiner, Random& random);

// Any of the first three.
void RunSomehow(Examiner& examiner, Random& random);

// Every schedule with at most so many preemptions, for as long as `may_go_on`. Returns whether that was all of them.
bool RunExhaustively(Examiner& examiner, unsigned preemptions, const std::function<bool()>& may_go_on);

}  // namespace heaphammer::check
