#pragma once

#include "allocators/collectors/word_bitmap.h"
#include "allocators/objects/word_index.h"

namespace heaphammer {

// The result of marking: a bit for every word of every live object. A run of clear bits is therefore a hole, and the
// set bits before an object give its address after sliding, both without touching the heap.
class LiveMap {
 public:
  // The unit of parallel compaction. It owns the objects that start in it.
  static constexpr std::size_t kRegionWords = 64 * kKiB / kWordBytes;

  LiveMap(std::size_t covered_bytes, Pages pages)
      : bits_(covered_bytes, pages), overhangs_(covered_bytes / kWordBytes / kRegionWords + 1) {}

  const WordBitmap& bits() const { return bits_; }

  // Returns false if the object was marked already. `shared` says whether other threads are marking.
  // Relaxed: marking changes no object, and the bits are read only after the markers have met.
  [[gnu::always_inline]] bool Mark(WordIndex object, std::size_t words, bool shared) {
    const std::size_t end = object + words;
    const std::size_t here = std::min(words, WordBitmap::kCellWords - object % WordBitmap::kCellWords);
    const std::uint64_t bits = LowBits(here) << object % WordBitmap::kCellWords;
    if (!SetIfClear(bits_.CellOf(object), bits, shared)) return false;
    if (here != words) MarkRest(object + here, end, shared);
    return true;
  }

  // The first object that starts in the region at `region_word`, or the region's end.
  std::size_t FirstObject(std::size_t region_word) const {
    return bits_.NextSet(std::max(region_word, overhangs_[region_word / kRegionWords]), region_word + kRegionWords);
  }

  // `begin` is the start of a region.
  void Clear(std::size_t begin, std::size_t end) {
    bits_.ClearCells(begin, end);
    std::fill(&overhangs_[begin / kRegionWords], &overhangs_[AlignUp(end, kRegionWords) / kRegionWords], 0);
  }

 private:
  static std::uint64_t LowBits(std::size_t count) { return ~std::uint64_t{0} >> (WordBitmap::kCellWords - count); }

  static bool SetIfClear(std::uint64_t& cell, std::uint64_t bits, bool shared) {
    const std::atomic_ref word(cell);
    std::uint64_t seen = word.load(std::memory_order_relaxed);
    while ((seen & bits) == 0) {
      if (!shared) {
        word.store(seen | bits, std::memory_order_relaxed);
        return true;
      }
      if (word.compare_exchange_weak(seen, seen | bits, std::memory_order_relaxed)) return true;
    }
    return false;
  }

  void MarkRest(std::size_t word, std::size_t end, bool shared) {
    for (; word < end; word += WordBitmap::kCellWords) {
      const std::size_t here = std::min(end - word, WordBitmap::kCellWords);
      SetIfClear(bits_.CellOf(word), LowBits(here), shared && here < WordBitmap::kCellWords);
      if (word % kRegionWords == 0) overhangs_[word / kRegionWords] = end;
    }
  }

  WordBitmap bits_;
  ZeroedTable<std::size_t> overhangs_;  // By region: the end of the object that reaches into it from before.
};

}  // namespace heaphammer
