// The interface of the policies that size the spaces. Like all of policy/, they work on numbers alone: they touch no
// space, clock or thread.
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

// What the next plan must make room for.
struct Demand {
  std::size_t mutators = 1;
  std::size_t pending_bytes = 0;  // The allocation that is waiting for this collection, if any.
  bool pretenured = false;        // Whether that object may only go to old.
};

// The sizes that apply from the end of one collection to the end of the next.
struct SpacePlan {
  // The capacities. Each is raised to what its space already holds, and capped at the space's reserved addresses.
  std::size_t eden_bytes = 0;
  std::size_t from_bytes = 0;
  std::size_t to_bytes = 0;
  std::size_t old_bytes = 0;
  std::optional<std::size_t> handle_limit{};

  std::size_t resident_limit_bytes = 0;  // Of the four spaces together.
  bool full_next = false;                // No room is kept for a minor collection, so the next must be a full one.

  // Whether the spaces share resident_limit_bytes, instead of each having a fixed part. If so, old and the to-space
  // take each other's overflow, a compaction may grow old to the whole limit, and resident pages are remapped from a
  // space that shrinks to one that grows.
  bool elastic = false;
  std::size_t forecast_bytes = SIZE_MAX;  // The most that the next scavenge is expected to copy.
  std::size_t overdraft_bytes = 0;  // What the to-space may take beyond its capacity, rather than fail a promotion.
  double pretenured_share = 0;      // Of the bytes that the program is expected to allocate.

  std::size_t nominal_survivor_bytes = 0;  // The survivor size that the dynamic age rule assumes.
  unsigned tenuring_delay = 0;             // Added to the threshold that the rule gives.
};

// The part of `free_bytes` that Eden and its survivors should have.
inline std::size_t YoungPart(std::size_t free_bytes, double pretenured_share) {
  return free_bytes - static_cast<std::size_t>(pretenured_share * static_cast<double>(free_bytes));
}

// A policy is told of every collection, and then asked for a plan. It is called with the world stopped.
class Sizing {
 public:
  // Returns the adaptive or the fixed policy, as the options say.
  static std::unique_ptr<Sizing> Make(const HeapOptions& options, const Processor& processor);

  virtual ~Sizing() = default;

  // The most that each space may ever hold.
  virtual SpaceSizes reserved() const = 0;

  // Called when a collection has moved its objects but before the spaces are resized, so `collection.after` still has
  // the old capacities. Plan is called next, except after a failed promotion, when a full collection comes first.
  virtual void Observe(const Collection& /*collection*/) {}

  // Reports the time that mutators have spent faulting in `bytes` of new pages.
  virtual void ObservePageFaults(std::size_t /*bytes*/, std::uint64_t /*duration_ns*/) {}

  // Called after a full collection's marking: whether it should keep the young survivors young instead of promoting
  // them.
  virtual bool KeepsYoung(const Collection& /*marked*/) const { return false; }

  virtual SpacePlan Plan(const HeapUsage& usage, Demand demand) = 0;
};

}  // namespace heaphammer
