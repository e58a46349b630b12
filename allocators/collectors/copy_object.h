// Copies of whole objects, in moves that overlap one another but never stray outside the object.
// Sizes are hard to predict, so each function takes a wide range of them without a branch.
#pragma once

#include <algorithm>
#include <cstring>

#include "allocators/collectors/copy_buffer.h"

namespace heaphammer {

// Larger objects are left to memcpy, and to the processor's own prefetching.
inline constexpr std::size_t kMostInlineBytes = kKiB;

[[gnu::always_inline]] inline void CopyObject(std::byte* to, const std::byte* from, std::size_t bytes) {
  constexpr std::size_t kMoveBytes = 32;
  constexpr std::size_t kStepBytes = 6 * kMoveBytes;
  if (bytes < kMoveBytes) {  // It has 16 or 24.
    std::memcpy(to, from, 16);
    std::memcpy(to + bytes - 16, from + bytes - 16, 16);
    return;
  }
  if (bytes > kMostInlineBytes) return CallRarely([to, from, bytes] { std::memcpy(to, from, bytes); });
  for (std::size_t step = 0; step < bytes; step += kStepBytes) {
#pragma GCC unroll 6
    for (std::size_t move = 0; move < kStepBytes; move += kMoveBytes) {
      const std::size_t offset = std::min(step + move, bytes - kMoveBytes);
      std::memcpy(to + offset, from + offset, kMoveBytes);
      if (move % kCacheLineBytes != 0) CopyBuffer::PrefetchBeyond(to + offset);
    }
  }
}

}  // namespace heaphammer
