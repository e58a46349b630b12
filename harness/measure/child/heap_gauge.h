#pragma once

#include "allocators/heap/heap.h"
#include "harness/measure/child/probe.h"

namespace heaphammer {

// Reads a heap by stopping the world and tracing it, without collecting. Between readings it learns of peaks from the
// collections.
class HeapGauge final : public Gauge, HeapListener {
 public:
  explicit HeapGauge(Heap& heap) : heap_(heap) { heap.AddListener(*this); }
  HeapGauge(const HeapGauge&) = delete;
  HeapGauge& operator=(const HeapGauge&) = delete;
  ~HeapGauge() override { heap_.RemoveListener(*this); }

  Reading Read() override;

 private:
  void OnCollection(const Collection& collection) override;

  Heap& heap_;
  // Since the last reading. Both are used only with the world stopped.
  std::uint64_t most_live_bytes_ = 0;
  std::uint64_t most_held_bytes_ = 0;
};

}  // namespace heaphammer
