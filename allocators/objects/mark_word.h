#pragma once

#include <cstdint>

#include "allocators/objects/word_index.h"

namespace heaphammer {

// The first word of every object, in HotSpot's 64-bit form:
//
//   unused:25  hash:31  stranded:1  age:4  biased:1  01    unlocked
//   the copy's offset in the heap                   011    forwarded
//
// HotSpot leaves the stranded bit unused. Here it marks an object that a scavenge had no room to move, which keeps the
// rest of its header in place. The full collection that must follow clears it.
class MarkWord {
 public:
  static constexpr unsigned kMaxAge = 15;

  constexpr explicit MarkWord(std::uint64_t bits) : bits_(bits) {}

  static constexpr MarkWord Fresh() { return MarkWord(kUnlocked); }
  static constexpr MarkWord ForwardedTo(WordIndex copy) { return MarkWord(copy * kWordBytes | kForwarded); }

  constexpr std::uint64_t bits() const { return bits_; }
  constexpr bool forwarded() const { return (bits_ & kLockMask) == kForwarded; }
  constexpr WordIndex forwardee() const { return static_cast<WordIndex>(bits_ / kWordBytes); }
  constexpr bool stranded() const { return (bits_ & kStranded) != 0; }
  constexpr unsigned age() const { return (bits_ & kAgeMask) >> kAgeShift; }

  // Requires age() < kMaxAge.
  constexpr MarkWord Older() const { return MarkWord(bits_ + (1U << kAgeShift)); }
  constexpr MarkWord Stranded() const { return MarkWord(bits_ | kStranded); }
  constexpr MarkWord Compacted() const { return MarkWord(bits_ & ~(kAgeMask | kStranded)); }

  constexpr bool operator==(const MarkWord&) const = default;

 private:
  static constexpr std::uint64_t kLockMask = 0b11;
  static constexpr std::uint64_t kUnlocked = 0b01;
  static constexpr std::uint64_t kForwarded = 0b11;
  static constexpr int kAgeShift = 3;
  static constexpr std::uint64_t kAgeMask = kMaxAge << kAgeShift;
  static constexpr std::uint64_t kStranded = 1U << 7;

  std::uint64_t bits_;
};

}  // namespace heaphammer
