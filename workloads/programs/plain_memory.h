// The memory on which a program's checksum is worked out. It is too simple to be worth testing against.
#pragma once

#include <array>
#include <memory_resource>
#include <vector>

#include "workloads/native_memory.h"

namespace heaphammer {

// For one thread. A released block waits for a request of its size.
class PlainAllocator {
 public:
  static constexpr bool kFrees = true;

  [[gnu::noinline]] void* Allocate(std::size_t bytes, Contents /*contents*/) {
    if (bytes >= released_.size()) return operator new(bytes);
    if (released_[bytes].empty()) return arena_.allocate(bytes, sizeof(void*));
    void* const block = released_[bytes].back();
    released_[bytes].pop_back();
    return block;
  }

  [[gnu::noinline]] void Release(void* block, std::size_t bytes) {
    if (bytes >= released_.size()) return operator delete(block);
    released_[bytes].push_back(block);
  }

 private:
  std::pmr::monotonic_buffer_resource arena_;
  std::array<std::vector<void*>, 256> released_;  // By size in bytes.
};

using PlainMemory = NativeMemory<PlainAllocator>;

}  // namespace heaphammer
