// The live blocks of a replay, by slot, as one replayer sees them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "allocators/platform/range.h"
#include "workloads/memory.h"
#include "workloads/trace/script.h"

namespace heaphammer::trace {

using Block = Array<std::uint32_t>;

// Table is a pointer to references, in memory that the allocator does not know of, or a rooted array of its own.
template <Memory M, class Table>
class StampedBlocks {
 public:
  StampedBlocks(M& memory, const Table& table) : memory_(memory), table_(table) {}

  void Allocate(std::uint32_t slot, std::uint32_t length) { Keep(slot, NewUnzeroed(length), 0, length); }

  void AllocateZeroed(std::uint32_t slot, std::uint32_t length) {
    Keep(slot, memory_.template NewArray<std::uint32_t>(length), length, length);
  }

  // This and Reallocate return the worth of the block that they end, or 0 if it was damaged.
  std::uint64_t Free(std::uint32_t slot, std::uint32_t length) {
    const Ref block = Load(slot);
    const std::uint32_t damage = (memory_.Length(block) ^ length) | DamageTo(block, slot, length);
    memory_.Drop(block);
    if constexpr (!kOutside) Store(slot, Ref{});
    return WorthUnless(damage, slot, length);
  }

  std::uint64_t Reallocate(std::uint32_t slot, std::uint32_t length) {
    const std::uint32_t former_length = memory_.Length(Load(slot));
    std::uint32_t damage = DamageTo(Load(slot), slot, former_length);
    const Ref block = Resize(slot, length, std::min(length, former_length));
    damage |= memory_.Get(block, 0U) ^ StampOf(slot);
    Keep(slot, block, former_length, length);
    return WorthUnless(damage, slot, former_length);
  }

 private:
  using Ref = RefIn<M, Block>;
  static constexpr bool kOutside = std::is_pointer_v<Table>;
  static constexpr std::size_t kPageWords = kPageBytes / sizeof(std::uint32_t);

  Ref NewUnzeroed(std::uint32_t length) {
    if constexpr (requires { memory_.template NewUnzeroedArray<std::uint32_t>(length); }) {
      return memory_.template NewUnzeroedArray<std::uint32_t>(length);
    } else {
      return memory_.template NewArray<std::uint32_t>(length);
    }
  }

  Ref Resize(std::uint32_t slot, std::uint32_t length, std::uint32_t kept) {
    if constexpr (requires { memory_.Resize(Load(slot), length); }) {
      return memory_.Resize(Load(slot), length);
    } else {
      const Ref block = NewUnzeroed(length);
      const Ref former = Load(slot);
      // Not memcpy: a faulty allocator's blocks may overlap.
      std::memmove(memory_.Elements(block).data(), memory_.Elements(former).data(), kept * sizeof(std::uint32_t));
      memory_.Drop(former);
      return block;
    }
  }

  // Past the `written` words it also writes once to each page, so that the block is resident, as one in use would be.
  void Keep(std::uint32_t slot, Ref block, std::uint32_t written, std::uint32_t length) {
    const std::uint32_t stamp = StampOf(slot);
    memory_.Set(block, 0U, stamp);
    memory_.Set(block, length - 1, stamp);
#pragma clang loop vectorize(disable) unroll(disable)
    for (std::size_t word = written + kPageWords; word < length; word += kPageWords) memory_.Set(block, word, stamp);
    Store(slot, block);
  }

  // The bits in which either stamp is wrong.
  std::uint32_t DamageTo(Ref block, std::uint32_t slot, std::uint32_t length) {
    return (memory_.Get(block, 0U) ^ StampOf(slot)) | (memory_.Get(block, length - 1) ^ StampOf(slot));
  }

  // Without a branch, so that the replay with no allocator, whose blocks are all damaged, takes the same path.
  static std::uint64_t WorthUnless(std::uint32_t damage, std::uint32_t slot, std::uint32_t length) {
    return WorthOf(slot, length) & (std::int64_t{damage} - 1) >> 63;
  }

  Ref Load(std::uint32_t slot) {
    if constexpr (kOutside) {
      return table_[slot];
    } else {
      return memory_.Get(table_, slot);
    }
  }

  void Store(std::uint32_t slot, Ref block) {
    if constexpr (kOutside) {
      table_[slot] = block;
    } else {
      memory_.Set(table_, slot, block);
    }
  }

  M& memory_;
  const Table& table_;
};

}  // namespace heaphammer::trace
