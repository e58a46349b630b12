#pragma once

#include <memory>

#include "allocators/heap/spaces/spaces.h"

namespace heaphammer {

// How the old generation gets its dead objects' memory back. It is a listener, so a form may learn from any collection.
class OldGeneration : public HeapListener {
 public:
  // The compacted form or the swept one, as the options say.
  static std::unique_ptr<OldGeneration> Make(const HeapOptions& options);

  // Makes the old space's free list. Null if it keeps none.
  virtual PoolFactory free_list() const = 0;

  // The rest of a full collection, after `collection.live` has been marked with these roots and orders. It leaves no
  // self-forwarded object, and records in `collection` what it did.
  virtual void Reclaim(Spaces& spaces, const RootSet& roots, const TraceOrders& orders, Collection& collection) = 0;
};

}  // namespace heaphammer
