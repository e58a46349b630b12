#include "allocators/backends/lab_freelist_releasing.h"

namespace heaphammer {
namespace {

constexpr std::size_t kListBytes = 32 * kKiB;
constexpr std::size_t kListsPerRegion = 16;  // Keeps one list from hoarding a small region.

}  // namespace

ReleasingLabFreeList::Client::Client(ReleasingLabFreeList& backend) : backend_(backend) {
  for (std::size_t size_class = 0; size_class < caches_.size(); ++size_class) {
    caches_[size_class].room = ListLimit(size_class);
  }
}

std::ptrdiff_t ReleasingLabFreeList::Client::ListLimit(std::size_t size_class) const {
  // Two chunks' worth at least, so that a refill does not bring the list to the brink of a flush.
  const std::size_t wanted = std::max<std::size_t>(kListBytes, 2 * kSizeClasses[size_class].chunk_bytes);
  const std::size_t bytes = std::min(wanted, backend_.region_.size() / kListsPerRegion);
  return static_cast<std::ptrdiff_t>(bytes / kSizeClasses[size_class].block_bytes);
}

void* ReleasingLabFreeList::Client::Refill(std::size_t size_class) {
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
  cache.room = ListLimit(size_class);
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
