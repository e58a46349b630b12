#pragma once

#include "allocators/backends/lab_freelist_releasing.h"
#include "workloads/native_memory.h"

namespace heaphammer {

// lab-freelist with its fast paths inlined, as a runtime would have them.
struct InlinedAllocator {
  static constexpr bool kFrees = true;

  void* Allocate(std::size_t bytes, Contents /*contents*/) { return client.Allocate(AlignUp(bytes, kWordBytes)); }
  void Release(void* block, std::size_t bytes) { client.Release(block, AlignUp(bytes, kWordBytes)); }

  ReleasingLabFreeList::Client& client;
};

}  // namespace heaphammer
