#pragma once

#include "allocators/heap/policy/collection_costs.h"
#include "allocators/heap/policy/heap_growth.h"
#include "allocators/heap/policy/sizing.h"
#include "allocators/heap/policy/survival.h"

namespace heaphammer {

// After each collection, sizes the heap, divides it among the spaces, and chooses the kind of the next collection.
//
// A scavenge costs what survives, however large Eden is, and an Eden that fits in the cache is cheaper to fill. So Eden
// stays cache-sized while little survives. Otherwise it takes as much as makes collecting a small share of the time, or
// all that can be spared. What cannot be spared is the reserve: room, in the to-space and old, for the next survivors.
//
// A full collection needs no reserve and frees old's garbage. It comes when that makes it the cheaper kind.
class AdaptiveSizing final : public Sizing {
 public:
  AdaptiveSizing(const HeapOptions& options, const Processor& processor);

  SpaceSizes reserved() const override;
  void Observe(const Collection& collection) override;
  void ObservePageFaults(std::size_t bytes, std::uint64_t duration_ns) override;
  bool KeepsYoung(const Collection& marked) const override;

  // The waiting object gets room in old if it is pretenured, or if Eden will be too small for it.
  SpacePlan Plan(const HeapUsage& usage, Demand demand) override;

 private:
  // What a division of the heap starts from.
  struct Load {
    std::size_t room_bytes;   // Free for Eden and the reserve.
    std::size_t young_bytes;  // Already in the young spaces.
  };

  struct Choice {
    std::size_t eden_bytes = 0;
    bool full = false;
  };

  // From the end of one full collection to the next.
  struct Cycle {
    std::size_t room_bytes = 0;  // At its start.
    std::size_t made_bytes = 0;
    double scavenge_ns = 0;
    double lost_ns = 0;  // The part of that which a full collection, by giving Eden more room, would have saved.
    std::size_t most_copied_bytes = 0;  // By one scavenge.
  };

  void ObserveHandles(const HeapUsage& before);
  void ObserveScavenge(const Collection& collection);
  void ObserveFull(const Collection& collection);
  bool CopiedMoreThanIsAlive() const;

  std::size_t CachedEdenBytes(std::size_t mutators) const;
  HeapGrowth::Need NeedOf(const HeapUsage& usage, std::size_t pending_bytes) const;
  Load LoadOf(const HeapUsage& usage) const;
  std::size_t ChargeHandles(const HeapUsage& usage, std::size_t pending_bytes);
  double ScavengeNs(const Load& load, std::size_t eden_bytes) const;
  std::size_t WantedEden(const Load& load, double pause_ns) const;
  std::size_t EdenForScavenge(const Load& load) const;
  Choice Choose(const Load& load, double lost_ns) const;
  unsigned TenuringDelay() const;
  void DivideReserve(std::size_t reserve_bytes, std::size_t eden_bytes, SpacePlan& plan) const;

  // Whether most of what survived one scavenge died before the latest. Promoting it would have filled old with garbage.
  bool survivors_die() const { return !survivor_ratio_ && survival_.lasting_rate() < 0.5; }

  const std::size_t most_bytes_;
  const std::optional<unsigned> survivor_ratio_;
  const Processor processor_;

  CollectionCosts costs_;
  HeapGrowth growth_;
  Survival survival_;
  Cycle cycle_;
  std::size_t lasting_bytes_ = 0;  // What the latest full collection found alive in old.

  // Of the latest plan.
  std::size_t total_bytes_ = 0;
  std::size_t heap_bytes_ = 0;  // Without the handles.
  std::size_t mutators_ = 1;
  double squeeze_ = 0;  // The share by which Eden is smaller than it would be after a full collection.

  // After scavenges that proved of no use, some collections are full ones: twice as many each time that happens in a
  // row.
  unsigned fulls_owed_ = 0;
  unsigned backoff_ = 0;

  double handles_per_byte_ = 1.0 / 24;
  std::size_t kept_handles_ = 0;  // By the last collection.
};

}  // namespace heaphammer
