#pragma once

#include "allocators/backends/pool_backend.h"

namespace heaphammer {

// One shared top, raised by a compare-and-swap for every block. It never grants a buffer.
class CasBump final : public PoolBackend<RangePool> {
 public:
  class Client final : public Backend::Client {
   public:
    explicit Client(CasBump& backend) : top_(backend.pool_.wilderness()) {}
    void* Allocate(std::size_t bytes) override { return top_.Claim(bytes, bytes, stats).begin; }

   private:
    SharedTop& top_;
  };

  CasBump(Range region, const BackendOptions& /*options*/) : PoolBackend(region) {}
  std::unique_ptr<Backend::Client> Attach() override { return std::make_unique<Client>(*this); }
};

}  // namespace heaphammer
