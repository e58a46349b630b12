#include "allocators/backends/chunk_pool.h"

#include <utility>

namespace heaphammer {
namespace {

// Finding a class's empty chunks means visiting all that it lists, so it waits until this share of them is empty.
constexpr std::int64_t kEmptyShare = 16;

}  // namespace

ChunkPool::ChunkPool(LockFreePool& pool, Range region)
    : pool_(pool),
      base_(region.begin),
      links_(region.size() / kPageBytes),
      lists_(region.size() / kPageBytes + 1),
      page_indices_(region.size() / kPageBytes) {}

std::uint32_t ChunkPool::ChunkOf(const void* block) const {
  const auto page = static_cast<std::size_t>(static_cast<const std::byte*>(block) - base_) / kPageBytes;
  return static_cast<std::uint32_t>(page - page_indices_[page] + 1);
}

Range ChunkPool::RangeOf(std::uint32_t chunk, std::size_t size_class) const {
  std::byte* const begin = base_ + (chunk - 1) * kPageBytes;
  return {begin, begin + kSizeClasses[size_class].chunk_bytes};
}

void ChunkPool::Count(std::atomic<std::int32_t>& hint, std::int32_t change, AllocationStats& stats) {
  hint.fetch_add(change, std::memory_order_relaxed);
  ++stats.other_atomics;
}

ChunkPool::Supply ChunkPool::TakeBlocks(std::size_t size_class, AllocationStats& stats) {
  ClassState& state = classes_[size_class];
  if (const std::uint32_t chunk = state.chunks.Pop(links_, stats.at(CasSite::kChunkList))) {
    // Acquires the blocks from GiveBlocks, and releases the chunk's link to whoever pushes it next.
    const ListWord list = std::atomic_ref(lists_[chunk]).exchange(0, std::memory_order_acq_rel);
    ++stats.other_atomics;
    Count(state.listed, -1, stats);
    const Range range = RangeOf(chunk, size_class);
    if (list >> kLengthShift == kSizeClasses[size_class].blocks) {
      Count(state.emptied, -1, stats);
      return {.fresh = range};
    }
    return {reinterpret_cast<FreeBlock*>(range.begin + static_cast<std::uint16_t>(list) * kWordBytes),
            list >> kLengthShift};
  }
  const Range pages = TakePages(kSizeClasses[size_class].chunk_bytes, stats);
  for (std::size_t index = 0; index < pages.size() / kPageBytes; ++index) {
    page_indices_[static_cast<std::size_t>(pages.begin - base_) / kPageBytes + index] =
        static_cast<std::uint8_t>(index);
  }
  return {.fresh = pages};
}

void ChunkPool::GiveBlocks(std::size_t size_class, FreeBlock* list, AllocationStats& stats) {
  ClassState& state = classes_[size_class];
  while (list != nullptr) {
    // Neighbours in the list that share a chunk go in together.
    const std::uint32_t chunk = ChunkOf(list);
    const Range range = RangeOf(chunk, size_class);
    const auto first_word = static_cast<ListWord>((reinterpret_cast<std::byte*>(list) - range.begin) / kWordBytes);
    FreeBlock* last = nullptr;
    ListWord added = 0;
    for (; range.Contains(reinterpret_cast<std::byte*>(list)); ++added) last = std::exchange(list, list->next);

    const std::atomic_ref word(lists_[chunk]);
    ListWord seen = word.load(std::memory_order_relaxed);
    ListWord length = 0;
    do {
      std::byte* const former = range.begin + static_cast<std::uint16_t>(seen) * kWordBytes;
      last->next = seen == 0 ? nullptr : reinterpret_cast<FreeBlock*>(former);
      length = (seen >> kLengthShift) + added;
    } while (
        !stats.at(CasSite::kChunk).Try(word, seen, length << kLengthShift | first_word, std::memory_order_acq_rel));

    if (length == kSizeClasses[size_class].blocks) Count(state.emptied, 1, stats);
    if (seen == 0) {
      Count(state.listed, 1, stats);
      state.chunks.Push(chunk, links_, stats.at(CasSite::kChunkList));
    }
  }
}

bool ChunkPool::ReturnEmptyChunks(Effort effort, AllocationStats& stats) {
  bool any = false;
  for (std::size_t size_class = 0; size_class < classes_.size(); ++size_class) {
    ClassState& state = classes_[size_class];
    const std::int32_t emptied = state.emptied.load(std::memory_order_relaxed);
    if (emptied <= 0) continue;
    if (effort == Effort::kAmortised && emptied * kEmptyShare < state.listed.load(std::memory_order_relaxed)) continue;
    std::int32_t returned = 0;
    for (std::uint32_t next = state.chunks.PopAll(stats.at(CasSite::kChunkList)); next != 0;) {
      const std::uint32_t chunk = std::exchange(next, links_.Next(next));
      const std::atomic_ref word(lists_[chunk]);
      // With every block on the list, no other thread can reach the chunk. The load acquires their last use of it.
      if (word.load(std::memory_order_acquire) >> kLengthShift == kSizeClasses[size_class].blocks) {
        word.store(0, std::memory_order_relaxed);
        pool_.Give(RangeOf(chunk, size_class), stats);
        ++returned;
      } else {
        state.chunks.Push(chunk, links_, stats.at(CasSite::kChunkList));
      }
    }
    Count(state.listed, -returned, stats);
    Count(state.emptied, -returned, stats);
    any = any || returned > 0;
  }
  return any;
}

Range ChunkPool::TakePages(std::size_t bytes, AllocationStats& stats) {
  Range pages = pool_.TakeHole(bytes, bytes, stats);
  if (pages.empty() && ReturnEmptyChunks(Effort::kAmortised, stats)) pages = pool_.TakeHole(bytes, bytes, stats);
  if (pages.empty() && pool_.merge_is_due()) pages = pool_.MergeAndTake(bytes, stats);
  if (pages.empty()) pages = pool_.wilderness().Claim(bytes, bytes, stats);
  if (!pages.empty()) return pages;
  ReturnEmptyChunks(Effort::kExhaustive, stats);
  pages = pool_.MergeAndTake(bytes, stats);
  if (pages.empty()) pages = pool_.TakeByAddress(bytes, stats);
  return pages.empty() ? pool_.wilderness().Claim(bytes, bytes, stats) : pages;
}

}  // namespace heaphammer
