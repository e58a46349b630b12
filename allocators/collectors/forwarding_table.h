#pragma once

#include <array>

#include "allocators/collectors/generations.h"
#include "allocators/collectors/word_bitmap.h"

namespace heaphammer {

// Where a sliding compaction puts each live word.
//
// A live word's rank is the number of live words before it, in all spaces together. The spaces are filled in turn, each
// with a range of ranks, so a new address is a rank plus that space's shift. The struct is small so that a loop can
// copy it to a local, which the compiler need not reload after each store to the heap.
struct ForwardingTable {
  std::size_t Rank(std::size_t word) const {
    const std::uint64_t before = marks[word / WordBitmap::kCellWords] & (WordBitmap::BitOf(word) - 1);
    return ranks[word / WordBitmap::kCellWords] + static_cast<std::size_t>(std::popcount(before));
  }

  std::size_t SpaceOfRank(std::size_t rank) const {
    std::size_t index = 0;
    while (rank >= end_ranks[index]) ++index;
    return index;
  }

  std::size_t PlaceOfRank(std::size_t rank) const {
    if (rank < end_ranks[0]) [[likely]] {
      return rank + shifts[0];
    }
    return rank + (rank < end_ranks[1] ? shifts[1] : rank < end_ranks[2] ? shifts[2] : shifts[3]);
  }

  WordIndex Forward(WordIndex target) const {
    return target < dense_prefix_end ? target : static_cast<WordIndex>(PlaceOfRank(Rank(target)));
  }

  const std::uint64_t* marks;
  std::uint32_t* ranks;              // Of the first word of each cell of the marks.
  std::size_t dense_prefix_end = 0;  // Up to this word old has no dead object, so nothing moves.
  std::array<std::size_t, Generations::kSpaces> end_ranks{};
  std::array<std::size_t, Generations::kSpaces> shifts{};
};

}  // namespace heaphammer
