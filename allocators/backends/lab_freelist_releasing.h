#pragma once

#include <array>
#include <optional>

#include "allocators/backends/chunk_pool.h"
#include "allocators/backends/pool_backend.h"

namespace heaphammer {

// lab-freelist with release. A thread has a buffer and a bounded list of released blocks for each size class, and
// touches shared state only when both are empty or the list overflows. Larger blocks are whole pages of the pool.
class ReleasingLabFreeList final : public PoolBackend<LockFreePool> {
 public:
  class Client final : public Backend::Client {
   public:
    explicit Client(ReleasingLabFreeList& backend);
    ~Client() override { Retire(); }

    void* Allocate(std::size_t bytes) override {
      if (bytes > kLargestClassBytes) [[unlikely]] {
        return AllocatePages(bytes);
      }
      const std::size_t size_class = SizeClassOf(bytes);
      void* const block = TakeCached(size_class);
      return block != nullptr ? block : Refill(size_class);
    }

    void Release(void* block, std::size_t bytes) override {
      if (bytes > kLargestClassBytes) [[unlikely]] {
        return ReleasePages(block, bytes);
      }
      const std::size_t size_class = SizeClassOf(bytes);
      Cache& cache = caches_[size_class];
      cache.list = new (block) FreeBlock{cache.list};
      if (--cache.room < 0) [[unlikely]] {
        Flush(size_class);
      }
    }

    Calls calls() const override { return CallsOf<Client>(); }

    void Retire() override;

   private:
    struct Cache {
      FreeBlock* list = nullptr;
      std::ptrdiff_t room = 0;  // How many more blocks the list may take.
      Range fresh;
    };

    void* TakeCached(std::size_t size_class) {
      Cache& cache = caches_[size_class];
      if (FreeBlock* const block = cache.list) {
        cache.list = block->next;
        ++cache.room;
        return block;
      }
      return cache.fresh.empty() ? nullptr : cache.fresh.Cut(kSizeClasses[size_class].block_bytes);
    }

    // Off the fast path, so apart from the caches.
    struct Limit {
      std::int32_t blocks = 0;
      bool overflowed = false;  // Since the last refill.
    };

    std::int32_t BlocksIn(std::size_t bytes, std::size_t size_class) const;
    void Widen(std::size_t size_class);
    void* Refill(std::size_t size_class);
    void Flush(std::size_t size_class);
    void* AllocatePages(std::size_t bytes);
    void ReleasePages(void* block, std::size_t bytes);

    ReleasingLabFreeList& backend_;
    std::array<Cache, kSizeClasses.size()> caches_;
    std::array<Limit, kSizeClasses.size()> limits_;
  };

  // `region` is page-aligned.
  ReleasingLabFreeList(Range region, const BackendOptions& /*options*/)
      : PoolBackend(region, region, kPageBytes), chunks_(std::in_place, pool_, region) {}

  std::unique_ptr<Backend::Client> Attach() override { return std::make_unique<Client>(*this); }

  std::size_t BlockBytes(std::size_t bytes) const override {
    return bytes > kLargestClassBytes ? AlignUp(bytes, kPageBytes) : kSizeClasses[SizeClassOf(bytes)].block_bytes;
  }

  void Reset(Range region) override {
    PoolBackend::Reset(region);
    chunks_.emplace(pool_, region);
  }

 private:
  std::optional<ChunkPool> chunks_;
};

}  // namespace heaphammer
