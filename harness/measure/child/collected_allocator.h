#pragma once

#include "workloads/native_memory.h"

namespace heaphammer {

// A conservative collector. Its program sets the two functions. They are variables, as malloc's are, so that a probed
// pass can step in without another copy of the workloads.
struct CollectedAllocator {
  static constexpr bool kFrees = false;

  static void* Allocate(std::size_t bytes, Contents contents) {
    return contents == Contents::kPlain ? allocate_plain(bytes) : allocate(bytes);
  }
  static void Release(void* /*block*/, std::size_t /*bytes*/) {}

  static inline void* (*allocate)(std::size_t) = nullptr;
  static inline void* (*allocate_plain)(std::size_t) = nullptr;
};

}  // namespace heaphammer
