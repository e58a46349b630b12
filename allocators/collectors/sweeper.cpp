#include "allocators/collectors/sweeper.h"

#include "allocators/platform/poison.h"

namespace heaphammer {

std::size_t SweepOld(Generations& generations, const LiveMap& live) {
  const HeapBase base = generations.base();
  Space& old = generations.old();
  const std::size_t begin = base.WordOf(old.extent().begin);
  const std::size_t end = base.WordOf(old.extent().end);
  for (std::size_t word = begin; word < end; word += WordBitmap::kCellWords) {
    generations.starts().bits().CellOf(word) &= live.bits().CellOf(word);
  }

  old.pool().ForgetHoles();
  AllocationStats uncounted;
  std::size_t lost_bytes = 0;
  for (std::size_t word = begin; (word = live.bits().NextClear(word, end)) < end;) {
    const Range dead = {base.AddressOf(word), base.AddressOf(live.bits().NextSet(word, end))};
    Poison(dead);
    if (!old.pool().Give(dead, uncounted)) lost_bytes += dead.size();
    word = base.WordOf(dead.end);
  }
  return lost_bytes;
}

}  // namespace heaphammer
