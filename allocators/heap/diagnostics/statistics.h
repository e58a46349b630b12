#pragma once

#include "allocators/heap/events.h"
#include "allocators/heap/locks/synchronizer.h"
#include "allocators/heap/spaces/spaces.h"

namespace heaphammer {

// Counts a heap's collections and pauses as it hears of them, and adds what its other parts count themselves.
class Statistics final : public HeapListener {
 public:
  Statistics(Spaces& spaces, Synchronizer& synchronizer) : spaces_(spaces), synchronizer_(synchronizer) {}

  void OnCollection(const Collection& collection) override;
  void OnPause(const Pause& pause) override;

  HeapStats Read(const World::Stop& stop);
  void Reset(const World::Stop& stop);

 private:
  Spaces& spaces_;
  Synchronizer& synchronizer_;
  CollectionCounts counts_;
  std::uint64_t uncounted_eden_bytes_ = 0;
};

}  // namespace heaphammer
