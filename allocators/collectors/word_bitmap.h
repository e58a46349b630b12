#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

#include "allocators/platform/reservation.h"

namespace heaphammer {

// A bit for each word of a heap, kept in cells of 64. The searches need all writers stopped.
class WordBitmap {
 public:
  static constexpr std::size_t kCellWords = 64;

  // Small pages: each space uses only the front of its part, and huge ones would cost 2 MiB and a long fault for each.
  explicit WordBitmap(std::size_t covered_bytes)
      : memory_((covered_bytes / kWordBytes / kCellWords + 2) * sizeof(std::uint64_t), Pages::kSmall),
        cells_(memory_.As<std::uint64_t>()) {}

  static std::uint64_t BitOf(std::size_t word) { return std::uint64_t{1} << word % kCellWords; }

  std::uint64_t& CellOf(std::size_t word) const { return cells_[word / kCellWords]; }

  bool Test(std::size_t word) const { return (CellOf(word) & BitOf(word)) != 0; }

  // The first word of [from, end) whose bit is set, or clear; else `end`.
  std::size_t NextSet(std::size_t from, std::size_t end) const { return Next(from, end, 0); }
  std::size_t NextClear(std::size_t from, std::size_t end) const { return Next(from, end, ~std::uint64_t{0}); }

  // These two take every cell that holds a word of [begin, end).
  std::size_t CountCells(std::size_t begin, std::size_t end) const {
    std::size_t count = 0;
    for (; begin < end; begin += kCellWords) count += static_cast<std::size_t>(std::popcount(CellOf(begin)));
    return count;
  }
  void ClearCells(std::size_t begin, std::size_t end) {
    std::fill(&CellOf(begin), &CellOf(AlignUp(end, kCellWords)), 0);
  }

  void GiveBack() { heaphammer::GiveBack(memory_.range()); }

 private:
  std::size_t Next(std::size_t from, std::size_t end, std::uint64_t flip) const {
    if (from >= end) return end;
    std::uint64_t bits = (CellOf(from) ^ flip) >> from % kCellWords;
    while (bits == 0) {
      from = AlignDown(from, kCellWords) + kCellWords;
      if (from >= end) return end;
      bits = CellOf(from) ^ flip;
    }
    return std::min(end, from + static_cast<std::size_t>(std::countr_zero(bits)));
  }

  Reservation memory_;
  std::uint64_t* cells_;
};

}  // namespace heaphammer
