#pragma once

#include <vector>

#include "allocators/heap/events.h"
#include "allocators/heap/world.h"

namespace heaphammer {

// Counts a heap's events and passes them to its listeners. Every call needs the world stopped.
class Chronicle {
 public:
  void Add(HeapListener& listener) { listeners_.push_back(&listener); }
  void Remove(HeapListener& listener) { std::erase(listeners_, &listener); }
  const std::vector<HeapListener*>& listeners() const { return listeners_; }

  void Record(const Collection& collection);
  void RecordPause(const World::Stop& stop);

  const CollectionCounts& counts() const { return counts_; }
  void ResetCounts() { counts_ = {}; }

 private:
  std::vector<HeapListener*> listeners_;
  CollectionCounts counts_;
};

}  // namespace heaphammer
