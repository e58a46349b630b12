#pragma once

#include <mutex>

#include "allocators/backends/pool_backend.h"

namespace heaphammer {

// One shared top, raised under a mutex for every block: the control that shows what a lock costs.
class LockedBump final : public PoolBackend<RangePool> {
 public:
  class Client final : public Backend::Client {
   public:
    explicit Client(LockedBump& backend) : backend_(backend) {}

    void* Allocate(std::size_t bytes) override {
      const auto lock = stats.Lock(backend_.mutex_);
      return backend_.pool_.wilderness().ClaimAlone(bytes, bytes).begin;
    }

   private:
    LockedBump& backend_;
  };

  LockedBump(Range region, const BackendOptions& /*options*/) : PoolBackend(region) {}
  std::unique_ptr<Backend::Client> Attach() override { return std::make_unique<Client>(*this); }

 private:
  std::mutex mutex_;
};

}  // namespace heaphammer
