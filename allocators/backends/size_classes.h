// Block sizes: multiples of 8 up to 64, then four to each doubling.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <numeric>

#include "allocators/platform/range.h"

namespace heaphammer {

struct SizeClass {
  std::uint32_t block_bytes;
  std::uint32_t chunk_bytes;  // The fewest whole pages that hold whole blocks.
  std::uint32_t blocks;       // In a chunk.
};

inline constexpr auto kSizeClasses = [] {
  std::array<SizeClass, 40> classes{};
  std::uint32_t bytes = 0;
  for (SizeClass& size_class : classes) {
    bytes += bytes < 64 ? 8 : std::bit_floor(bytes) / 4;
    const auto chunk_bytes = static_cast<std::uint32_t>(std::lcm(bytes, kPageBytes));
    size_class = {bytes, chunk_bytes, chunk_bytes / bytes};
  }
  return classes;
}();

inline constexpr std::size_t kLargestClassBytes = kSizeClasses.back().block_bytes;

inline constexpr auto kSizeClassByWords = [] {
  std::array<std::uint8_t, kLargestClassBytes / kWordBytes + 1> table{};
  std::uint8_t index = 0;
  for (std::size_t words = 0; words < table.size(); ++words) {
    if (words * kWordBytes > kSizeClasses[index].block_bytes) ++index;
    table[words] = index;
  }
  return table;
}();

// The index of the smallest class that holds `bytes`, a multiple of 8 up to kLargestClassBytes.
constexpr std::size_t SizeClassOf(std::size_t bytes) { return kSizeClassByWords[bytes / kWordBytes]; }

}  // namespace heaphammer
