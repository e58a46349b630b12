// The live blocks of a replay, by slot, as one lane sees them.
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

  // The worth of the blocks that were intact when they ended.
  std::uint64_t checksum() const { return checksum_; }

  void Allocate(std::uint32_t slot, std::uint32_t length) { Keep(slot, NewUnzeroed(length), 0, length); }

  void AllocateZeroed(std::uint32_t slot, std::uint32_t length) {
    Keep(slot, memory_.template NewArray<std::uint32_t>(length), length, length);
  }

  void Free(std::uint32_t slot, std::uint32_t length) {
    const Ref block = Load(slot);
    checksum_ += memory_.Length(block) == length && IsStamped(block, slot, length) ? WorthOf(slot, length) : 0;
    memory_.Drop(block);
    if constexpr (!kOutside) Store(slot, Ref{});
  }

  void Reallocate(std::uint32_t slot, std::uint32_t length) {
    const std::uint32_t former_length = memory_.Length(Load(slot));
    const bool was_stamped = IsStamped(Load(slot), slot, former_length);
    const Ref block = Resize(slot, length, std::min(length, former_length));
    checksum_ += was_stamped && memory_.Get(block, 0U) == StampOf(slot) ? WorthOf(slot, former_length) : 0;
    Keep(slot, block, former_length, length);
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
#pragma GCC unroll 1
    for (std::size_t word = written + kPageWords; word < length; word += kPageWords) memory_.Set(block, word, stamp);
    Store(slot, block);
  }

  bool IsStamped(Ref block, std::uint32_t slot, std::uint32_t length) {
    return ((memory_.Get(block, 0U) ^ StampOf(slot)) | (memory_.Get(block, length - 1) ^ StampOf(slot))) == 0;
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
  std::uint64_t checksum_ = 0;
};

}  // namespace heaphammer::trace
