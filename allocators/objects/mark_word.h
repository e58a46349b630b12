#pragma once

#include <cstdint>

#include "allocators/objects/word_index.h"

namespace heaphammer {

// The first word of every object, in HotSpot's 64-bit form:
//
//   unused:25   hash:31      self:1  age:4  0 01    unlocked
//   thread:54   epoch:2      self:1  age:4  1 01    biased, or biasable while the thread is 0
//   the address of a lock record              00    thin; all zeros while it is being inflated
//   the address of a monitor                  10    inflated
//   the copy's offset in the heap             11    forwarded
//
// A thin or inflated word displaces an unlocked one, which is put back for the length of each collection; so collectors
// meet only the first two forms and their own. HotSpot leaves the bit `self` unused. Here it marks an object as
// self-forwarded: one that a scavenge had no room to move. The full collection that must follow clears it.
class MarkWord {
 public:
  enum class State { kUnlocked, kBiased, kThin, kInflated, kForwarded };

  static constexpr unsigned kMaxAge = 15;
  static constexpr unsigned kEpochs = 4;
  static constexpr std::uint32_t kHashMask = (1U << 31) - 1;

  constexpr explicit MarkWord(std::uint64_t bits) : bits_(bits) {}

  static constexpr MarkWord Fresh() { return MarkWord(kUnlockedTag); }
  static constexpr MarkWord Biasable() { return MarkWord(kBiasedTag); }
  static constexpr MarkWord Inflating() { return MarkWord(0); }
  static constexpr MarkWord ForwardedTo(WordIndex copy) { return MarkWord(copy * kWordBytes | kForwardedTag); }
  static MarkWord Thin(const void* record) { return MarkWord(reinterpret_cast<std::uintptr_t>(record)); }
  static MarkWord Inflated(const void* monitor) { return MarkWord(Thin(monitor).bits_ | kInflatedTag); }

  constexpr std::uint64_t bits() const { return bits_; }

  constexpr State state() const {
    if ((bits_ & kLockMask) == kUnlockedTag)
      return (bits_ & kBiasedTag) == kBiasedTag ? State::kBiased : State::kUnlocked;
    if ((bits_ & kLockMask) == kInflatedTag) return State::kInflated;
    return forwarded() ? State::kForwarded : State::kThin;
  }
  constexpr bool forwarded() const { return (bits_ & kLockMask) == kForwardedTag; }

  // Among the forms that a scavenge meets: whether it is forwarded or self-forwarded.
  constexpr bool settled() const { return (bits_ & (kInflatedTag | kSelfForwarded)) != 0; }

  // Each of these is for the states that have the field. A hash of 0 means that none has been made.
  constexpr WordIndex forwardee() const { return static_cast<WordIndex>(bits_ / kWordBytes); }
  constexpr bool self_forwarded() const { return (bits_ & kSelfForwarded) != 0; }
  constexpr unsigned age() const { return (bits_ & kAgeMask) >> kAgeShift; }
  constexpr std::uint32_t hash() const { return (bits_ >> kHashShift) & kHashMask; }
  constexpr unsigned epoch() const { return (bits_ >> kHashShift) % kEpochs; }
  constexpr std::uint64_t thread() const { return bits_ >> kThreadShift; }
  template <class T>
  T* pointer() const {
    return reinterpret_cast<T*>(bits_ & ~kLockMask);
  }

  // The age stops at kMaxAge, so an object never reaches a tenuring threshold above that.
  constexpr MarkWord Older() const { return MarkWord(bits_ + ((bits_ & kAgeMask) == kAgeMask ? 0 : 1U << kAgeShift)); }
  constexpr MarkWord SelfForwarded() const { return MarkWord(bits_ | kSelfForwarded); }
  constexpr MarkWord WithHash(std::uint32_t hash) const { return MarkWord(bits_ | std::uint64_t{hash} << kHashShift); }
  constexpr MarkWord Unbiased() const { return MarkWord((bits_ & kAgeMask) | kUnlockedTag); }
  constexpr MarkWord BiasedTo(std::uint64_t thread, unsigned epoch) const {
    return MarkWord(thread << kThreadShift | epoch << kHashShift | (bits_ & kAgeMask) | kBiasedTag);
  }

  // As in HotSpot, a compaction resets the age unless there is a hash to preserve.
  constexpr MarkWord Compacted() const {
    const bool hashed = state() == State::kUnlocked && hash() != 0;
    return MarkWord(bits_ & ~(hashed ? kSelfForwarded : kAgeMask | kSelfForwarded));
  }

  constexpr bool operator==(const MarkWord&) const = default;

 private:
  static constexpr std::uint64_t kLockMask = 0b11;
  static constexpr std::uint64_t kUnlockedTag = 0b01;
  static constexpr std::uint64_t kInflatedTag = 0b10;
  static constexpr std::uint64_t kForwardedTag = 0b11;
  static constexpr std::uint64_t kBiasedTag = 0b101;
  static constexpr int kAgeShift = 3;
  static constexpr std::uint64_t kAgeMask = kMaxAge << kAgeShift;
  static constexpr std::uint64_t kSelfForwarded = 1U << 7;
  static constexpr int kHashShift = 8;
  static constexpr int kThreadShift = 10;

  std::uint64_t bits_;
};

}  // namespace heaphammer
