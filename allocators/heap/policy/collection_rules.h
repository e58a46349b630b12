// Which collection may run, and whether it has done enough. docs/policy.md gives the rules in words.
#pragma once

#include "allocators/heap/events.h"
#include "allocators/heap/policy/sizing.h"

namespace heaphammer {

// `expected_bytes` is the tenuring policy's average of past promotions.
Guarantee TestGuarantee(const HeapUsage& usage, std::size_t old_largest_free_bytes, std::size_t expected_bytes,
                        const SpacePlan& plan);

// Whether a swept old generation should try a sweep before it compacts. `follows_sweep` says that the collection before
// this one was a sweep for a refused guarantee.
bool MaySweep(const Collection& collection, bool follows_sweep);

enum class SweepVerdict {
  kSuffices,
  kTooLittleRoom,
  kStarvesEden,  // Most of the free memory is in old's holes, which Eden cannot use.
  kFragmented,   // There is enough for the waiting object, but in pieces.
};

// `collection` has been marked, and `swept` is the heap after the sweep, with the young survivors yet to be promoted.
SweepVerdict JudgeSweep(const Collection& collection, const HeapUsage& swept, std::size_t old_largest_free_bytes,
                        const SpacePlan& plan);

}  // namespace heaphammer
