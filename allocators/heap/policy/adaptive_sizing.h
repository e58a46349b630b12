#pragma once

#include "allocators/heap/policy/sizing.h"

namespace heaphammer {

// Divides the heap among the spaces anew after each collection.
//
// A scavenge costs what survives, however large Eden is, and an Eden that fits in the cache is cheaper to fill. So Eden
// stays cache-sized while little survives, and otherwise takes as much as makes copying negligible, or all that can be
// spared. What cannot be spared is the reserve: room, in the to-space and old together, for the next survivors.
//
// In a heap so tight that scavenges only move most of Eden into the reserve, Eden takes the reserve too, and every
// collection is a full one.
class AdaptiveSizing final : public Sizing {
 public:
  AdaptiveSizing(const HeapOptions& options, std::size_t cores);

  SpaceSizes reserved() const override;
  void Observe(const Collection& collection) override;

  // The waiting object gets room in old if Eden will be too small for it.
  SpacePlan Plan(const HeapUsage& usage, Demand demand) override;

  // True if Eden has no reserve, or old has grown enough at its expense to pay for another full collection.
  bool WantsFull(const HeapUsage& usage) const override;

 private:
  // From the end of one full collection to the next.
  struct Cycle {
    std::size_t room_bytes = 0;  // At its start.
    std::size_t made_bytes = 0;
    std::size_t copied_bytes = 0;
  };

  void ObserveHandles(const HeapUsage& before);
  void ObserveScavenge(const Collection& collection);
  void ObserveFull(const Collection& collection);

  std::size_t ChargeHandles(const HeapUsage& usage, std::size_t wanted_bytes, std::size_t pending_bytes);
  std::size_t WantedEden(std::size_t mutators) const;
  std::size_t Room(const HeapUsage& usage) const;
  std::size_t Forecast(const HeapUsage& usage, std::size_t eden_bytes) const;
  std::size_t FitEden(const HeapUsage& usage, std::size_t wanted_bytes, std::size_t room_bytes) const;

  // Whether most of what survived one scavenge died before the latest. Promoting it would have filled old with garbage.
  bool survivors_die() const { return !survivor_ratio_ && lasting_rate_ < 0.5; }

  const std::size_t total_bytes_;
  std::size_t heap_bytes_;  // Without the handles.
  const std::optional<unsigned> survivor_ratio_;
  const std::size_t cores_;

  double margin_;               // Of the forecast.
  std::size_t work_bytes_ = 0;  // The part of the last collection's cost that a larger Eden would spread thinner.
  std::size_t total_work_bytes_ = 0;
  std::size_t survived_bytes_ = 0;  // Of young_bytes_.
  std::size_t young_bytes_ = 0;
  double lasting_rate_ = 1;  // The share of the from-space that survived the latest scavenge with one.
  std::size_t live_after_full_bytes_ = 0;
  std::size_t cached_eden_bytes_ = 0;
  double handles_per_byte_ = 1.0 / 24;
  std::size_t kept_handles_ = 0;  // By the last collection.
  Cycle cycle_;
  bool fulls_only_ = false;
  bool squeezed_ = false;  // Eden got less than it wanted.
};

}  // namespace heaphammer
