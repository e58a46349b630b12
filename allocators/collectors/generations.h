#pragma once

#include <array>

#include "allocators/backends/catalog.h"
#include "allocators/collectors/card_table.h"
#include "allocators/collectors/object_starts.h"
#include "allocators/collectors/space.h"
#include "allocators/objects/handle_pool.h"

namespace heaphammer {

struct SpaceSizes {
  std::size_t old_bytes;
  std::size_t eden_bytes;
  std::size_t survivor_bytes;  // Of each.
};

// The addresses of one heap, in this order: a guard that makes null fault, old, Eden, and the two survivor spaces.
// So one comparison tells young from old, and a full collection only ever slides objects down.
class Generations {
 public:
  static constexpr std::size_t kGuardBytes = kHugePageBytes;
  static constexpr std::size_t kMaxReservedBytes = kAddressableBytes - kGuardBytes;
  static constexpr std::size_t kSpaceGranuleBytes = 64 * kKiB;
  static constexpr std::size_t kSpaces = 4;

  // `reserved` holds multiples of kSpaceGranuleBytes, with at most kMaxReservedBytes in all.
  // Old is swept if there is a `swept_pool` to make its free list. Access is direct if `most_handles` is 0.
  Generations(const SpaceSizes& reserved, PoolFactory swept_pool, std::size_t most_handles);

  HeapBase base() const { return HeapBase(memory_.range().begin); }
  std::size_t reserved_bytes() const { return memory_.range().size(); }
  bool swept() const { return swept_; }

  // In address order.
  std::array<Space, kSpaces>& spaces() { return spaces_; }

  Space& old() { return spaces_[0]; }
  Space& eden() { return spaces_[1]; }
  Space& from() { return spaces_[from_]; }
  Space& to() { return spaces_[from_ ^ 1]; }
  void SwapSurvivors() { from_ ^= 1; }

  // The lowest young reference.
  WordIndex young_start() const { return base().ReferenceTo(spaces_[1].reserved().begin); }

  CardTable& cards() { return cards_; }
  ObjectStarts& starts() { return starts_; }
  HandlePool* handles() const { return handles_.get(); }

 private:
  Reservation memory_;
  bool swept_;
  std::array<Space, kSpaces> spaces_;
  std::size_t from_ = 2;
  CardTable cards_;
  ObjectStarts starts_;
  std::unique_ptr<HandlePool> handles_;
};

}  // namespace heaphammer
