#pragma once

#include <array>

#include "allocators/backends/lock_free_pool.h"
#include "allocators/backends/size_classes.h"

namespace heaphammer {

struct FreeBlock {
  FreeBlock* next;
};

// Divides a pool's pages into chunks of equal blocks, and collects the blocks that threads give up. Lock-free.
//
// Each chunk has a list of free blocks. A list is only ever added to or taken whole, so no thread follows a link in a
// block that it does not own. A chunk is on its class's stack exactly when its list is not empty: whoever adds the
// first block pushes it, and whoever pops it takes the list. A chunk whose blocks are all free goes back to the pool
// when pages are next wanted.
class ChunkPool {
 public:
  // Either a list of used blocks, or a whole chunk to bump through.
  struct Supply {
    FreeBlock* list = nullptr;
    std::uint32_t list_length = 0;
    Range fresh{};
  };

  // `region` is the pool's, and is page-aligned.
  ChunkPool(LockFreePool& pool, Range region);

  Supply TakeBlocks(std::size_t size_class, AllocationStats& stats);
  void GiveBlocks(std::size_t size_class, FreeBlock* list, AllocationStats& stats);

  // `bytes` is whole pages. Tries what is free already, however it was last used, before the wilderness.
  Range TakePages(std::size_t bytes, AllocationStats& stats);

 private:
  // A chunk's list in one word: its length, above the first block's offset in words.
  using ListWord = std::uint32_t;
  static constexpr int kLengthShift = 16;

  struct alignas(kCacheLineBytes) ClassState {
    IndexStack chunks;
    // Hints, which may be briefly negative.
    std::atomic<std::int32_t> listed = 0;
    std::atomic<std::int32_t> emptied = 0;
  };

  enum class Effort { kAmortised, kExhaustive };

  // A chunk's node is the number of its first page, from 1.
  std::uint32_t ChunkOf(const void* block) const;
  Range RangeOf(std::uint32_t chunk, std::size_t size_class) const;
  void Count(std::atomic<std::int32_t>& hint, std::int32_t change, AllocationStats& stats);
  bool ReturnEmptyChunks(Effort effort, AllocationStats& stats);

  LockFreePool& pool_;
  std::byte* const base_;
  Links links_;
  ZeroedTable<ListWord> lists_;             // By chunk.
  ZeroedTable<std::uint8_t> page_indices_;  // By page: its place in its chunk.
  std::array<ClassState, kSizeClasses.size()> classes_;
};

}  // namespace heaphammer
