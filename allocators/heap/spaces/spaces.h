#pragma once

#include <memory>

#include "allocators/collectors/collectors.h"
#include "allocators/heap/policy/sizing.h"
#include "allocators/heap/spaces/eden.h"
#include "allocators/heap/spaces/footprint.h"

namespace heaphammer {

// Carries out every operation that changes the spaces' contents, but makes no decisions. Each operation notifies the
// Footprint, so callers need not account for pages. Any running mutator may call the two Allocate methods; the other
// operations need the world stopped.
class Spaces {
 public:
  // What Open does with the resident pages that hold no object.
  enum class FreePages { kKeep, kGiveBack };

  // Eden is closed until the first Open.
  Spaces(const HeapOptions& options, Generations& generations, const ClassTable& classes, Gang& gang);

  Backend& backend() const { return eden_.backend(); }
  Prefaulter& prefaulter() { return footprint_.prefaulter(); }
  const SpacePlan& plan() const { return plan_; }

  // These return null when there is no room.
  std::byte* AllocateInOld(std::size_t bytes, AllocationStats& stats);
  std::byte* AllocateInFromSpace(std::size_t bytes, AllocationStats& stats);

  // Eden's part of usage() is as of the latest Measure or Close, or the latest collection.
  void Measure(const World::Stop& stop) { eden_.Measure(stop); }
  HeapUsage usage() const;
  std::size_t old_largest_free_bytes() const { return generations_.old().largest_free_bytes(); }
  std::size_t old_lost_bytes() const { return old_lost_bytes_; }
  std::uint64_t eden_handed_out_bytes() const { return eden_.handed_out_bytes(); }

  // Close takes Eden back from the backend before a collection. Open applies the new plan and gives Eden to the
  // backend.
  void Close(const World::Stop& stop) { eden_.Close(stop); }
  void Open(const SpacePlan& plan, std::uint64_t now_ns, FreePages free_pages = FreePages::kKeep);

  // See Collectors.
  ScavengeResult Scavenge(const RootSet& roots, const TraceOrders& orders, unsigned tenuring_threshold);
  MarkResult Mark(const RootSet& roots, const TraceOrders& orders) { return collectors_->Mark(roots, orders); }
  void Sweep();
  std::size_t Compact(const RootSet& roots, const MarkResult& live, bool keep_young);

 private:
  Generations& generations_;
  std::unique_ptr<Collectors> collectors_;
  Footprint footprint_;
  Eden eden_;
  SpacePlan plan_;
  std::size_t old_lost_bytes_ = 0;
};

}  // namespace heaphammer
