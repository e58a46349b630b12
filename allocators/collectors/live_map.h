#pragma once

#include "allocators/collectors/block_locks.h"
#include "allocators/collectors/word_bitmap.h"
#include "allocators/objects/word_index.h"
#include "allocators/platform/racy.h"
#include "allocators/platform/rare_call.h"

namespace heaphammer {

// The result of marking: a bit for every word of every live object. A run of clear bits is therefore a hole, and the
// set bits before an object give its address after sliding, both without touching the heap.
class LiveMap {
 public:
  // The unit of parallel compaction. It owns the objects that start in it.
  static constexpr std::size_t kRegionWords = 64 * kKiB / kWordBytes;
  static constexpr std::size_t kClaimWords = BlockLocks::kBlockWords;

  explicit LiveMap(std::size_t covered_bytes)
      : bits_(covered_bytes),
        overhangs_(covered_bytes / kWordBytes / kRegionWords + 1),
        reaches_(covered_bytes / kWordBytes / kRegionWords + 1) {}

  const WordBitmap& bits() const { return bits_; }

  // Returns false if the object was marked already. It calls claim(word) before it changes a cell that other objects
  // may share, and no other thread may change the cells of that word's block until the next call.
  template <class Claim>
  [[gnu::always_inline]] bool Mark(WordIndex object, std::size_t words, Claim claim) {
    claim(object);
    std::uint64_t* const cell = &bits_.CellOf(object);
    const std::size_t offset = object % WordBitmap::kCellWords;
    if ((*cell >> offset & 1) != 0) return false;
    if (words > WordBitmap::kCellWords || object % kClaimWords + words > kClaimWords) [[unlikely]] {
      MarkAcross(object, object + words, claim);
      return true;
    }
    // Whether an object runs into the next cell is hard to predict, so there is no branch on it.
    const std::uint64_t overflow = LowBits(words) >> 1 >> (WordBitmap::kCellWords - 1 - offset);
    *cell |= LowBits(words) << offset;
    cell[overflow != 0 ? 1 : 0] |= overflow;
    return true;
  }

  // Notes that `object` points no higher than `target`. Relaxed: it is read only after the markers have met.
  [[gnu::always_inline]] void NoteReach(WordIndex object, WordIndex target) {
    WordIndex& reach = reaches_[object / kRegionWords];
    if (target <= LoadRacy(reach)) [[likely]] {
      return;
    }
    CallRarely([&reach, target] {
      const WordIndex rounded = target | (kRegionWords - 1);
      const std::atomic_ref shared(reach);
      for (WordIndex seen = 0;
           seen < rounded && !shared.compare_exchange_weak(seen, rounded, std::memory_order_relaxed);) {
      }
    });
  }

  // No object that starts in the region of `word` points higher than this.
  WordIndex ReachOf(std::size_t word) const { return reaches_[word / kRegionWords]; }

  // The first object that starts in the region at `region_word`, or the region's end.
  std::size_t FirstObject(std::size_t region_word) const {
    return bits_.NextSet(std::max(region_word, overhangs_[region_word / kRegionWords]), region_word + kRegionWords);
  }

  // `begin` is the start of a region.
  void Clear(std::size_t begin, std::size_t end) {
    bits_.ClearCells(begin, end);
    for (std::size_t region = begin / kRegionWords; region * kRegionWords < end; ++region) {
      overhangs_[region] = 0;
      reaches_[region] = 0;
    }
  }

  // Frees the bits' memory. They must be cleared before they are used again.
  void GiveBack() { bits_.GiveBack(); }

 private:
  static std::uint64_t LowBits(std::size_t count) { return ~std::uint64_t{0} >> (WordBitmap::kCellWords - count); }

  template <class Claim>
  [[gnu::always_inline]] void MarkAcross(std::size_t word, std::size_t end, Claim claim) {
    const std::size_t offset = word % WordBitmap::kCellWords;
    bits_.CellOf(word) |= LowBits(std::min(end - word, WordBitmap::kCellWords - offset)) << offset;
    for (word += WordBitmap::kCellWords - offset; word < end; word += WordBitmap::kCellWords) {
      const std::size_t here = std::min(end - word, WordBitmap::kCellWords);
      if (here < WordBitmap::kCellWords) claim(static_cast<WordIndex>(word));
      bits_.CellOf(word) |= LowBits(here);
      if (word % kRegionWords == 0) overhangs_[word / kRegionWords] = end;
    }
  }

  WordBitmap bits_;
  ZeroedTable<std::size_t> overhangs_;  // By region: the end of the object that reaches into it from before.
  ZeroedTable<WordIndex> reaches_;
};

}  // namespace heaphammer
