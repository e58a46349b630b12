#pragma once

#include "allocators/backends/locked_pool.h"
#include "allocators/backends/pool_backend.h"

namespace heaphammer {

// Every block comes from, and returns to, one coalescing list under a mutex: the control for the lock-free list.
class FreeList final : public PoolBackend<LockedPool> {
 public:
  class Client final : public Backend::Client {
   public:
    explicit Client(FreeList& backend) : pool_(backend.pool_) {}

    void* Allocate(std::size_t bytes) override { return pool_.Take(bytes, bytes, stats).begin; }

    void Release(void* block, std::size_t bytes) override {
      auto* const begin = static_cast<std::byte*>(block);
      pool_.Give({begin, begin + bytes}, stats);
    }

   private:
    LockedPool& pool_;
  };

  FreeList(Range region, const BackendOptions& /*options*/) : PoolBackend(region, region, kWordBytes) {}
  std::unique_ptr<Backend::Client> Attach() override { return std::make_unique<Client>(*this); }
};

}  // namespace heaphammer
