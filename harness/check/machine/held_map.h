// Which bytes belong to blocks that clients hold. The map lives in the space, and so is undone with it.
#pragma once

#include "harness/check/machine/memory.h"

namespace heaphammer::check::held {

// Only this much of the front of a range is looked at.
inline constexpr std::uint64_t kMaxBytes = kMaxRegionBytes + kMiB;

// Each page has a count of the blocks that lie partly in it, or else kWholePage. Only such parts have their bits set.
inline constexpr std::uint16_t kWholePage = 0x8000;

inline std::uint16_t& CountOf(Address address) {
  return At<std::uint16_t>(BaseOf(Area::kHeldPages))[(address - kImageBase) / kPageBytes];
}
inline std::uint64_t& BitsOf(Address address) { return At<std::uint64_t>(kHeldBytesBase)[(address - kImageBase) / 64]; }

// The bytes are at most 16, and are aligned to their number.
[[gnu::always_inline]] inline bool AnyOfWord(Address address, std::size_t bytes) {
  const std::uint16_t count = CountOf(address);
  return count != 0 && (count == kWholePage || (BitsOf(address) >> address % 64 & ((1U << bytes) - 1)) != 0);
}

// These ranges lie in the space. Add takes one of which no byte is held, and Remove one that Add was given.
bool Any(Address address, std::size_t bytes);
void Add(Address address, std::size_t bytes);
void Remove(Address address, std::size_t bytes);

}  // namespace heaphammer::check::held
