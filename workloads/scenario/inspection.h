// Looks into the heap for the statements that answer in words. Each call stops the world.
#pragma once

#include <string>
#include <unordered_map>

#include "allocators/heap/heap.h"

namespace heaphammer::scenario {

// A root is given by the id() of its Local or Global.
using RootNames = std::unordered_map<const void*, std::string>;

// What keeps the object in `root` alive besides that root; for a soft, weak or phantom reference, its referent.
std::string ExplainRetention(Heap& heap, const void* root, const RootNames& names);

// The word that a lock has displaced from the object in `root`.
MarkWord DisplacedHeaderOf(Heap& heap, const void* root);

std::string DescribeHeader(MarkWord mark);

}  // namespace heaphammer::scenario
