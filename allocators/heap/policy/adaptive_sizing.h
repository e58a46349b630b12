#pragma once

#include "allocators/heap/policy/collection_costs.h"
#include "allocators/heap/policy/heap_growth.h"
#include "allocators/heap/policy/pretenured_share.h"
#include "allocators/heap/policy/sizing.h"
#include "allocators/heap/policy/survival.h"

namespace heaphammer {

// After each collection, sizes the heap, divides it among the spaces, and chooses the kind of the next collection.
//
// A scavenge's cost depends on what survives and not on Eden's size, and an Eden that fits in the cache is cheaper to
// fill. So Eden stays cache-sized while little survives. Otherwise it grows until collecting is a small share of the
// time, or until only the reserve is left. The reserve is the free memory, in the to-space and old, that is kept for
// the survivors of the next scavenge.
//
// A full collection needs no reserve and frees old's garbage, so it allows a larger Eden. It is chosen when it costs
// less than a scavenge per byte of Eden.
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
  // The state of the heap that a plan starts from.
  struct Load {
    std::size_t room_bytes;   // Free for Eden and the reserve. It leaves out the share of pretenured objects.
    std::size_t young_bytes;  // Already in the young spaces.
  };

  struct Choice {
    std::size_t eden_bytes = 0;
    bool full = false;
  };

  // Totals since the end of the latest full collection.
  struct Cycle {
    std::size_t room_bytes = 0;  // The free memory that the full collection left.
    std::size_t allocated_bytes = 0;
    double scavenge_ns = 0;
    // The part of scavenge_ns that a full collection would have saved, by giving Eden more room.
    double avoidable_ns = 0;
    std::size_t most_copied_bytes = 0;  // By one scavenge.
  };

  void ObserveHandles(const HeapUsage& before);
  void ObserveScavenge(const Collection& collection);
  void ObserveFull(const Collection& collection);
  bool CopiedMoreThanIsAlive() const;

  std::size_t CachedEdenBytes(std::size_t mutators) const;
  HeapGrowth::Need NeedOf(const HeapUsage& usage, std::size_t pending_bytes) const;
  Load LoadOf(const HeapUsage& usage, std::size_t free_bytes) const;
  std::size_t ChargeHandles(const HeapUsage& usage, std::size_t pending_bytes);
  double ScavengeNs(const Load& load, std::size_t eden_bytes) const;
  std::size_t WantedEden(const Load& load, double pause_ns) const;
  std::size_t EdenForScavenge(const Load& load) const;
  Choice Choose(const Load& load, double avoidable_ns) const;
  unsigned TenuringDelay() const;
  void DivideReserve(std::size_t reserve_bytes, std::size_t eden_bytes, SpacePlan& plan) const;

  // Whether most objects that survive one scavenge die before the next. Promoting them would fill old with garbage.
  bool survivors_die() const { return !survivor_ratio_ && survival_.second_survival_rate() < 0.5; }

  const std::size_t most_bytes_;
  const std::optional<unsigned> survivor_ratio_;
  const Processor processor_;

  CollectionCosts costs_;
  HeapGrowth growth_;
  Survival survival_;
  PretenuredShare pretenured_;
  Cycle cycle_;
  std::size_t old_live_bytes_ = 0;  // What the latest full collection found alive in old.

  // Of the latest plan.
  std::size_t total_bytes_ = 0;
  std::size_t heap_bytes_ = 0;  // total_bytes_ less the handle pool.
  std::size_t mutators_ = 1;
  double eden_shortfall_ = 0;  // The share by which Eden is smaller than it would be after a full collection.

  // When the scavenges between two full collections did not pay, the next forced_fulls_ collections are full ones.
  // backoff_ is the latest such count, which doubles each time that this happens in a row.
  unsigned forced_fulls_ = 0;
  unsigned backoff_ = 0;

  double handles_per_byte_ = 1.0 / 24;
  std::size_t kept_handles_ = 0;  // The handles that survived the latest collection.
};

}  // namespace heaphammer
