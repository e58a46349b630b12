// Ways to choose a schedule at random.
#pragma once

#include "harness/check/search/execution.h"

namespace heaphammer::check {

// A strategy takes an execution that has begun to its end, and throws as the execution does.
using Strategy = void (*)(Execution& execution, Random& random);

// Switches threads at random.
void RunRandomly(Execution& execution, Random& random);

// PCT (Burckhardt et al., 2010): the thread of highest priority runs, and at a few random steps the
// running thread's priority drops below all others.
void RunByPriority(Execution& execution, Random& random);

// One or two threads sleep in mid-call while the others go on. A sleeper may be woken just when
// the word that it is about to use has changed and come back, however long that takes.
void RunWithStall(Execution& execution, Random& random);

// Thread 0 sleeps just before it goes back to a word that it has used, as a CAS does after a
// load, and wakes when thread 1 has changed that word and changed it back.
void RunUntilWordReturns(Execution& execution, Random& random);

// Thread 0 makes a call before each of the others' attempts, until they give up their retry
// loops for whatever they fall back on.
void RunStarving(Execution& execution, Random& random);

// Tries a random periodic schedule, in the hope that no call ever returns under it.
void RunPeriodically(Execution& execution, Random& random);

// Any of the first three.
void RunAnyStrategy(Execution& execution, Random& random);

// Draws where and how often an execution makes choices. It favours the sites at which this program has offered one.
Bias DrawBias(Random& random);

// One whole execution that follows `schedule` until, after `steps`, a thread is about to make the communication's
// store. The thread that came after the store then goes first.
void RunReversed(Execution& execution, Random& random, std::span<const Segment> schedule, std::uint64_t steps,
                 const SiteCoverage::Communication& communication);

// One whole execution, usually with a bias. It first follows some random part of `start`.
void Sample(Execution& execution, Random& random, Strategy strategy, std::span<const Segment> start = {});

}  // namespace heaphammer::check
