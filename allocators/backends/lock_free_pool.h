#pragma once

#include <array>

#include "allocators/backends/index_stack.h"
#include "allocators/backends/range_pool.h"

namespace heaphammer {

// Holes in lock-free stacks, binned by size: four bins to each doubling.
//
// No hole is smaller than a granule, so no two begin in the same one, and a hole's node is the number of its first
// granule. A hole that a thread has taken out to split or merge is unseen by the others meanwhile: they use another
// hole or the wilderness, and never wait.
class LockFreePool final : public RangePool {
 public:
  // `granule_bytes` is a power of two. The pool starts with all of `region` as wilderness.
  LockFreePool(Range region, std::size_t granule_bytes);

  Range Take(std::size_t least, std::size_t most, AllocationStats& stats) override;
  bool Give(Range range, AllocationStats& stats) override;

  // Take, from holes alone.
  Range TakeHole(std::size_t least, std::size_t most, AllocationStats& stats);

  // Merges all neighbouring holes and returns `bytes` of the lowest that is long enough, or an empty range.
  // Give leaves this undone, since a stack cannot lose a hole from its middle.
  Range MergeAndTake(std::size_t bytes, AllocationStats& stats);

  // Whether enough has been given since the last merge to pay for another.
  bool merge_is_due() const;

  void ForgetHoles() override;
  void ForEachHole(const std::function<void(Range)>& visit) const override;
  std::size_t hole_bytes() const override { return hole_bytes_.load(std::memory_order_relaxed); }
  std::size_t largest_free_bytes() const override;

 private:
  static constexpr std::size_t kBinsPerDoubling = 4;
  static constexpr std::size_t kMaxBins = 32 * kBinsPerDoubling;

  std::size_t BinOf(std::size_t bytes) const;
  Range HoleAt(std::uint32_t node) const;
  void Push(Range hole, AllocationStats& stats);
  Range Split(Range hole, std::size_t most, AllocationStats& stats);
  void CountRemoved(std::size_t bytes, AllocationStats& stats);
  std::uint32_t PopAllByAddress(AllocationStats& stats);
  std::uint32_t MergeChains(std::uint32_t a, std::uint32_t b);

  const Range region_;
  const std::size_t granule_bytes_;
  const std::size_t bin_count_;
  Links links_;
  ZeroedTable<std::uint64_t> extents_;  // By node: the hole's size, above its offset within the granule.

  // Hints while threads run, and exact when they are stopped. Raised before a push, so never too low.
  alignas(kCacheLineBytes) std::atomic<std::size_t> hole_bytes_ = 0;
  std::atomic<std::size_t> unmerged_bytes_ = 0;
  std::array<IndexStack, kMaxBins> bins_;
};

}  // namespace heaphammer
