// Runs of bytes, and the granules of the machine.
#pragma once

#include <cstddef>
#include <cstdint>

#include "allocators/platform/units.h"

namespace heaphammer {

inline constexpr std::size_t kWordBytes = 8;
inline constexpr std::size_t kCacheLineBytes = 64;
inline constexpr std::size_t kPageBytes = 4 * kKiB;
inline constexpr std::size_t kHugePageBytes = 2 * kMiB;

// `alignment` is a power of two.
constexpr std::size_t AlignDown(std::size_t value, std::size_t alignment) { return value & ~(alignment - 1); }
constexpr std::size_t AlignUp(std::size_t value, std::size_t alignment) {
  return AlignDown(value + alignment - 1, alignment);
}
inline std::byte* AlignUp(std::byte* address, std::size_t alignment) {
  const auto value = reinterpret_cast<std::uintptr_t>(address);
  return address + (AlignUp(value, alignment) - value);
}

// a - b, or 0 when b is larger.
constexpr std::size_t Excess(std::size_t a, std::size_t b) { return a > b ? a - b : 0; }

// The bytes [begin, end).
struct Range {
  std::size_t size() const { return static_cast<std::size_t>(end - begin); }
  bool empty() const { return begin == end; }
  bool Contains(const std::byte* address) const { return begin <= address && address < end; }

  // Removes the first `bytes`, which must be there, and returns their address.
  std::byte* Cut(std::size_t bytes) {
    std::byte* const first = begin;
    begin += bytes;
    return first;
  }

  std::byte* begin = nullptr;
  std::byte* end = nullptr;
};

}  // namespace heaphammer
