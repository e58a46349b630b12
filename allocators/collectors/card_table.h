#pragma once

#include <atomic>
#include <cstring>
#include <vector>

#include "allocators/platform/reservation.h"

namespace heaphammer {

inline constexpr std::size_t kCardBytes = 512;

// The cards that lie wholly within `range`.
inline Range WholeCards(Range range) {
  std::byte* const begin = AlignUp(range.begin, kCardBytes);
  return begin < range.end ? Range{begin, begin + AlignDown(Range{begin, range.end}.size(), kCardBytes)} : Range{};
}

// Remembers where the old generation may point into the young one: a byte for each card, and above those a byte for
// each group of cards, so that a scavenge passes over untouched old data 128 KiB to the byte.
// Offsets are from the heap's base. Many threads may Dirty at once, or take different groups at once, but not both.
class CardTable {
 public:
  static constexpr std::size_t kGroupBytes = 256 * kCardBytes;

  // What the write barrier keeps at hand.
  class Marker {
   public:
    Marker(std::uint8_t* cards, std::uint8_t* groups) : cards_(cards), groups_(groups) {}

    // Relaxed, both: only a safepoint makes a card count.
    bool IsDirty(std::size_t slot_offset) const {
      return std::atomic_ref(cards_[slot_offset / kCardBytes]).load(std::memory_order_relaxed) != 0;
    }

    // Tests first: cards of different threads share cache lines.
    void Dirty(std::size_t slot_offset) const {
      if (IsDirty(slot_offset)) return;
      std::atomic_ref(cards_[slot_offset / kCardBytes]).store(1, std::memory_order_relaxed);
      const std::atomic_ref group(groups_[slot_offset / kGroupBytes]);
      if (group.load(std::memory_order_relaxed) == 0) group.store(1, std::memory_order_relaxed);
    }

   private:
    std::uint8_t* cards_;
    std::uint8_t* groups_;
  };

  explicit CardTable(std::size_t covered_bytes)
      : cards_(AlignUp(covered_bytes, kGroupBytes) / kCardBytes, Pages::kSmall),
        groups_(AlignUp(covered_bytes, kGroupBytes) / kGroupBytes, Pages::kSmall) {}

  Marker marker() const { return {cards_.As<std::uint8_t>(), groups_.As<std::uint8_t>()}; }

  bool IsDirty(std::size_t offset) const {
    return cards_.As<std::uint8_t>()[offset / kCardBytes] != 0 && groups_.As<std::uint8_t>()[offset / kGroupBytes] != 0;
  }

  // The groups that have a dirty card, among those that hold the first `end_offset` bytes.
  std::vector<std::size_t> DirtyGroups(std::size_t end_offset) const {
    std::vector<std::size_t> dirty;
    ForEachRun(groups_.As<std::uint8_t>(), 0, AlignUp(end_offset, kGroupBytes) / kGroupBytes,
               [&](std::size_t first, std::size_t end) {
                 while (first < end) dirty.push_back(first++);
               });
    return dirty;
  }

  // Calls visit(begin_offset, end_offset) for each run of dirty cards in the group, and cleans it.
  template <class Visit>
  void TakeGroup(std::size_t group, Visit&& visit) {
    constexpr std::size_t kCards = kGroupBytes / kCardBytes;
    ForEachRun(cards_.As<std::uint8_t>(), group * kCards, (group + 1) * kCards,
               [&](std::size_t first, std::size_t end) { visit(first * kCardBytes, end * kCardBytes); });
    std::memset(cards_.As<std::uint8_t>() + group * kCards, 0, kCards);
    groups_.As<std::uint8_t>()[group] = 0;
  }

 private:
  template <class Visit>
  static void ForEachRun(const std::uint8_t* flags, std::size_t at, std::size_t end, Visit&& visit) {
    while (const void* const found = std::memchr(flags + at, 1, end - at)) {
      const auto first = static_cast<std::size_t>(static_cast<const std::uint8_t*>(found) - flags);
      for (at = first; at < end && flags[at] != 0;) ++at;
      visit(first, at);
    }
  }

  Reservation cards_;
  Reservation groups_;
};

}  // namespace heaphammer
