// A heap with something of every kind in it. hprof_test.cpp and CheckHprof.java know its contents.
#pragma once

#include <functional>

#include "allocators/heap/mutator.h"

namespace heaphammer {

// Enough to fill more than one of a dump's segments.
inline constexpr int kSampleListLength = 30'000;

// Calls `use` on the attached thread, while the heap holds:
//
//   a local      Sample, which extends SampleBase; its items are {a byte[], null, an Item 1}, and its list has Items
//                of value 7
//   a lock       on Item 2, which is in a local too
//   a global     Item 3
//   a static     Sample.cached, Item 4; and Sample.count is 42
//   a constant   Sample.NUMBERS, the int[] {1, -2, 3}
//   a local      WeakReference to Item 5
//   a local      com.example.Plugin, whose loader is otherwise unreachable and has also loaded Helper; its static
//                `kept` is Item 6
//   garbage      Items of value 99, and the class Gone with its loader
void WithSampleHeap(HeapOptions options, const std::function<void(GeneralMutator& m)>& use);

}  // namespace heaphammer
