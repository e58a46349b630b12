// Fits malloc's blocks into a plugin's. A plugin aligns to 8 bytes and wants the size back at release, so the word
// before each of malloc's blocks holds that size. Its low bits hold the distance from the plugin's block, in words: 1
// or 2, or 0 when the distance in bytes is in the word before.
#pragma once

#include <cstddef>
#include <cstdint>

#include "allocators/platform/range.h"

namespace heaphammer::command {

inline constexpr std::size_t kMallocAlignment = alignof(std::max_align_t);
static_assert(kMallocAlignment == 2 * kWordBytes);

// What to ask of the plugin. `alignment` is a power of two from kMallocAlignment, and the sum does not overflow.
// Even an empty block gets a word, so that its address lies inside the plugin's block.
inline std::size_t OuterBytes(std::size_t bytes, std::size_t alignment) {
  return ((bytes - (bytes != 0 ? 1 : 0)) | (kWordBytes - 1)) + 1 + alignment;
}

inline void* Enclose(Range outer, std::size_t alignment) {
  const auto begin = reinterpret_cast<std::uintptr_t>(outer.begin);
  const std::size_t distance = ((begin + alignment) & ~(alignment - 1)) - begin;
  auto* const block = reinterpret_cast<std::size_t*>(outer.begin + distance);
  if (distance <= kMallocAlignment) {
    block[-1] = outer.size() | distance / kWordBytes;
  } else {
    block[-1] = outer.size();
    block[-2] = distance;
  }
  return block;
}

inline Range OuterOf(void* block) {
  const auto* const words = static_cast<const std::size_t*>(block);
  const std::size_t near_words = words[-1] % kWordBytes;
  std::byte* const begin = static_cast<std::byte*>(block) - (near_words != 0 ? near_words * kWordBytes : words[-2]);
  return {begin, begin + (words[-1] - near_words)};
}

inline std::size_t UsableBytesOf(void* block) { return OuterOf(block).end - static_cast<std::byte*>(block); }

}  // namespace heaphammer::command
