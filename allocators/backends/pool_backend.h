#pragma once

#include "allocators/backends/backend.h"
#include "allocators/backends/range_pool.h"

namespace heaphammer {

// What the built-in backends have in common: their free memory is a pool.
template <class Pool>
class PoolBackend : public Backend {
 public:
  void Reset(Range region) override {
    region_ = region;
    pool_.ForgetHoles();
    pool_.wilderness().Reset(region);
  }

  std::size_t used_bytes() const override { return region_.size() - pool_.wilderness().free().size(); }

  const RangePool* free_memory() const override { return &pool_; }

 protected:
  template <class... Arguments>
  explicit PoolBackend(Range region, Arguments... arguments) : region_(region), pool_(arguments...) {
    pool_.wilderness().Reset(region);
  }

  Range region_;
  Pool pool_;
};

}  // namespace heaphammer
