// How large the spaces are. Like all of policy/, it sees only numbers: no space, no clock and no thread.
#pragma once

#include <memory>
#include <optional>

#include "allocators/heap/events.h"
#include "allocators/heap/options.h"
#include "allocators/platform/caches.h"

namespace heaphammer {

struct Processor {
  std::size_t cores = 1;  // How many threads can run at once.
  LastLevelCache cache{};
};

// What the next cycle must provide for.
struct Demand {
  std::size_t mutators = 1;
  std::size_t pending_bytes = 0;  // The allocation that is waiting for this collection, if any.
  bool pretenured = false;        // Whether that object may only go to old.
};

// Holds from the end of one collection to the end of the next.
struct SpacePlan {
  // The capacities. A space keeps what it holds already, and cannot pass its reservation.
  std::size_t eden_bytes = 0;
  std::size_t from_bytes = 0;
  std::size_t to_bytes = 0;
  std::size_t old_bytes = 0;
  std::optional<std::size_t> handle_limit{};

  std::size_t resident_limit_bytes = 0;  // Of the four spaces together.
  bool full_next = false;                // No room is kept for a minor collection, so the next must be a full one.

  // Whether the spaces share that limit. Then old and the to-space take each other's overflow, a compaction may give
  // old all of it, and pages pass from a space that shrinks to one that grows.
  bool elastic = false;
  std::size_t forecast_bytes = SIZE_MAX;  // The most that the next scavenge is expected to copy.
  std::size_t overdraft_bytes = 0;  // What the to-space may take beyond its capacity, rather than fail a promotion.

  std::size_t nominal_survivor_bytes = 0;  // The survivor space that the dynamic age rule is applied to.
  unsigned tenuring_delay = 0;             // Collections to add to the threshold that this rule gives.
};

// A policy is told of every collection, and then asked for a plan. It is called with the world stopped.
class Sizing {
 public:
  // The one that the options call for.
  static std::unique_ptr<Sizing> Make(const HeapOptions& options, const Processor& processor);

  virtual ~Sizing() = default;

  // The most that each space may ever hold.
  virtual SpaceSizes reserved() const = 0;

  // `after` still has the former capacities, and `duration_ns` runs to now. The time from one collection's end to the
  // next one's `start_ns` is the mutators'. No plan is asked for after a failed promotion, until the full collection.
  virtual void Observe(const Collection& /*collection*/) {}

  // What mutators have spent on fresh pages.
  virtual void ObservePageFaults(std::size_t /*bytes*/, std::uint64_t /*duration_ns*/) {}

  // Whether a full collection, which has got as far as marking, should leave the young survivors young.
  virtual bool KeepsYoung(const Collection& /*marked*/) const { return false; }

  virtual SpacePlan Plan(const HeapUsage& usage, Demand demand) = 0;
};

}  // namespace heaphammer
