#pragma once

#include "allocators/collectors/collectors.h"

namespace heaphammer {

// Passes every call on. A subclass overrides those in which it means to interfere.
class CollectorsDecorator : public Collectors {
 public:
  explicit CollectorsDecorator(std::unique_ptr<Collectors> inner) : inner_(std::move(inner)) {}

  ScavengeResult Scavenge(const RootSet& roots, const ScavengeOrders& orders) override {
    return inner_->Scavenge(roots, orders);
  }
  MarkResult Mark(const RootSet& roots, const TraceOrders& orders) override { return inner_->Mark(roots, orders); }
  std::size_t Sweep() override { return inner_->Sweep(); }
  std::size_t Compact(const RootSet& roots, const CompactionOrders& orders) override {
    return inner_->Compact(roots, orders);
  }
  void GiveBackTables() override { inner_->GiveBackTables(); }

 private:
  const std::unique_ptr<Collectors> inner_;
};

}  // namespace heaphammer
