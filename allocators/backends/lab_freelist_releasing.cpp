#include "allocators/backends/lab_freelist_releasing.h"

namespace heaphammer {
namespace {

constexpr std::size_t kListBytes = 32 * kKiB;
constexpr std::size_t kWidestListBytes = 256 * kKiB;
constexpr std::size_t kWidestListBlocks = 256;
constexpr std::size_t kListsPerRegion = 16;  // Keeps one list from hoarding a small region.

}  // namespace

ReleasingLabFreeList::Client::Client(ReleasingLabFreeList& backend) : backend_(backend) {
  for (std::size_t size_class = 0; size_class < caches_.size(); ++size_class) {
    // Two chunks' worth at least, so that a refill does not bring the list to the brink of a flush.
    const std::size_t bytes = std::max<std::size_t>(kListBytes, 2 * kSizeClasses[size_class].chunk_bytes);
    caches_[size_class].room = limits_[size_class].blocks = BlocksIn(bytes, size_class);
  }
}

std::int32_t ReleasingLabFreeList::Client::BlocksIn(std::size_t bytes, std::size_t size_class) const {
  const std::size_t allowed_bytes = std::min(bytes, backend_.region_.size() / kListsPerRegion);
  return static_cast<std::int32_t>(allowed_bytes / kSizeClasses[size_class].block_bytes);
}

// A list that overflows and then runs dry is too short for the swings of this thread's demand. Each swing would send
// blocks through the shared chunks, and to other cores.
void ReleasingLabFreeList::Client::Widen(std::size_t size_class) {
  Limit& limit = limits_[size_class];
  const std::size_t widest_bytes = std::min(kWidestListBytes, kWidestListBlocks * kSizeClasses[size_class].block_bytes);
  const std::int32_t added = std::clamp(BlocksIn(widest_bytes, size_class) - limit.blocks, 0, limit.blocks);
  caches_[size_class].room += added;
  limit = {limit.blocks + added, false};
}

void* ReleasingLabFreeList::Client::Refill(std::size_t size_class) {
  if (limits_[size_class].overflowed) Widen(size_class);
  ChunkPool::Supply supply = backend_.chunks_->TakeBlocks(size_class, stats);
  if (supply.list == nullptr && supply.fresh.empty()) {
    Retire();  // This thread's other lists may be all that keeps a chunk from being empty.
    supply = backend_.chunks_->TakeBlocks(size_class, stats);
  }
  Cache& cache = caches_[size_class];
  cache = {supply.list, cache.room - supply.list_length, supply.fresh};
  ++stats.refills;
  return TakeCached(size_class);
}

void ReleasingLabFreeList::Client::Flush(std::size_t size_class) {
  Cache& cache = caches_[size_class];
  backend_.chunks_->GiveBlocks(size_class, cache.list, stats);
  cache.list = nullptr;
  limits_[size_class].overflowed = cache.room < 0;
  cache.room = limits_[size_class].blocks;
}

void ReleasingLabFreeList::Client::Retire() {
  for (std::size_t size_class = 0; size_class < caches_.size(); ++size_class) {
    Cache& cache = caches_[size_class];
    while (!cache.fresh.empty()) {
      cache.list = new (cache.fresh.Cut(kSizeClasses[size_class].block_bytes)) FreeBlock{cache.list};
    }
    if (cache.list != nullptr) Flush(size_class);
  }
}

void* ReleasingLabFreeList::Client::AllocatePages(std::size_t bytes) {
  if (bytes > backend_.region_.size()) return nullptr;
  const auto take = [&] { return backend_.chunks_->TakePages(AlignUp(bytes, kPageBytes), stats).begin; };
  if (void* const block = take()) return block;
  Retire();
  return take();
}

void ReleasingLabFreeList::Client::ReleasePages(void* block, std::size_t bytes) {
  auto* const begin = static_cast<std::byte*>(block);
  backend_.pool_.Give({begin, begin + AlignUp(bytes, kPageBytes)}, stats);
}

}  // namespace heaphammer
