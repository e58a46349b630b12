#pragma once

#include "allocators/collectors/collectors_decorator.h"

namespace heaphammer {

// Injects promotion failures: each nth scavenge finds only a few pages free in the to-space and in old.
class StarvedCollectors final : public CollectorsDecorator {
 public:
  StarvedCollectors(std::unique_ptr<Collectors> inner, Generations& generations, unsigned every)
      : CollectorsDecorator(std::move(inner)), generations_(generations), every_(every) {}

  ScavengeResult Scavenge(const RootSet& roots, const ScavengeOrders& orders) override {
    Space& old = generations_.old();
    Space& to = generations_.to();
    const std::size_t old_capacity_bytes = old.capacity_bytes();
    const std::size_t to_capacity_bytes = to.capacity_bytes();
    if (++scavenges_ % every_ == 0) {
      const std::size_t starved_bytes = scavenges_ / every_ % 8 * kPageBytes;
      old.SetCapacity(std::min(old_capacity_bytes, old.extent().size() + starved_bytes));
      to.SetCapacity(std::min(to_capacity_bytes, starved_bytes));
    }
    const ScavengeResult result = CollectorsDecorator::Scavenge(roots, orders);
    old.SetCapacity(old_capacity_bytes);
    to.SetCapacity(to_capacity_bytes);
    return result;
  }

 private:
  Generations& generations_;
  const unsigned every_;
  std::uint64_t scavenges_ = 0;
};

}  // namespace heaphammer
