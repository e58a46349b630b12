#pragma once

#include "allocators/heap/collection/driver.h"

namespace heaphammer {

// Decides where an object goes when it is pretenured, or when Eden will not take it.
class FallbackAllocator {
 public:
  FallbackAllocator(const HeapOptions& options, Spaces& spaces, CollectionDriver& driver)
      : options_(options), spaces_(spaces), driver_(driver) {}

  // For any running mutator. It tries the from-space when the heap is tight; and old then, or for an object that is
  // pretenured or larger than Eden. Null calls for a collection.
  std::byte* AllocateOutsideEden(Backend::Client& client, std::size_t bytes);

  // After each collection this tries Eden, the from-space when tight, and old. Null, or false, means out of memory.
  std::byte* CollectAndAllocate(const World::Stop& stop, Backend::Client& client, std::size_t bytes);
  bool CollectForHandles(const World::Stop& stop);

 private:
  std::byte* AllocateInEden(Backend::Client& client, std::size_t bytes);
  std::byte* AllocateInFromSpace(Backend::Client& client, std::size_t bytes);

  const HeapOptions& options_;
  Spaces& spaces_;
  CollectionDriver& driver_;
};

}  // namespace heaphammer
