// Reads the heap for `why`, `header` and `probe`.
#pragma once

#include <functional>
#include <string>

#include "allocators/heap/heap.h"

namespace heaphammer::scenario {

// Names a root from the id() of its Local or Global. Empty for one that is not the scenario's.
using RootNames = std::function<std::string(const void* root)>;

// What keeps the object in `root` alive besides that root; for a soft, weak or phantom reference, its referent.
// It stops the world.
std::string ExplainRetention(Heap& heap, const void* root, const RootNames& names);

// The word with the object's age and hash: `mark` itself, or the one that a lock displaced. No other thread may be
// running.
MarkWord UnlockedMarkOf(MarkWord mark);

// `thread` is the name of the thread that the word is biased to, or empty.
std::string DescribeHeader(MarkWord mark, std::string_view thread);

}  // namespace heaphammer::scenario
