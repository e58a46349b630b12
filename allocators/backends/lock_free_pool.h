#pragma once

#include <array>

#include "allocators/backends/index_stack.h"
#include "allocators/backends/range_pool.h"

namespace heaphammer {

// Holes in lock-free stacks, binned by size: four bins to each doubling.
//
// No hole is smaller than a granule, so no two end in the same one, and a hole's node is the number of its last
// granule. A node's word says where its hole lies, and memory changes hands by a compare-and-swap of that word. The
// stacks are only an index. So the holes whose nodes a stalled thread has popped are still there for TakeByAddress: all
// that such a thread can keep from the others is one hole, which it is just joining to the next or to the wilderness.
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

  // The last resort, which reads every node's word: it finds `bytes` in neighbouring holes even while other threads
  // hold their nodes.
  Range TakeByAddress(std::size_t bytes, AllocationStats& stats);

  // Whether enough has been given since the last merge to pay for another.
  bool merge_is_due() const;

  void ForgetHoles() override;
  void ForEachHole(const std::function<void(Range)>& visit) const override;
  std::size_t hole_bytes() const override { return hole_bytes_.load(std::memory_order_relaxed); }
  std::size_t largest_free_bytes() const override;

 private:
  static constexpr std::size_t kBinsPerDoubling = 4;
  static constexpr std::size_t kMaxBins = 32 * kBinsPerDoubling;

  // A hole's size, above its last byte's offset within the granule, above a bit that says that the node is listed: on a
  // stack, or held by a thread that popped it. A node with a hole is always listed, and one may stay so without.
  using NodeWord = std::uint64_t;

  enum class Hold { kPopped, kNone };  // The calling thread's, on a node.

  std::size_t BinOf(std::size_t bytes) const;
  std::uint32_t NodeEndingAt(const std::byte* end) const;
  std::atomic_ref<NodeWord> WordAt(std::uint32_t node) const { return std::atomic_ref(words_[node]); }
  NodeWord Encode(Range hole) const;
  Range Decode(std::uint32_t node, NodeWord word) const;
  Range HoleAt(std::uint32_t node) const;
  bool Change(std::uint32_t node, NodeWord& seen, NodeWord word, AllocationStats& stats);

  void Publish(Range hole, AllocationStats& stats);
  void File(std::uint32_t node, AllocationStats& stats);
  Range Cut(std::uint32_t node, std::size_t least, std::size_t most, Hold hold, AllocationStats& stats);
  Range ClaimEndingAt(const std::byte* end, AllocationStats& stats);
  void JoinPredecessors(std::uint32_t node, AllocationStats& stats);
  void CountRemoved(std::size_t bytes, AllocationStats& stats);
  std::uint32_t PopAllByAddress(AllocationStats& stats);
  std::uint32_t MergeChains(std::uint32_t a, std::uint32_t b);

  const Range region_;
  const std::size_t granule_bytes_;
  const std::size_t bin_count_;
  Links links_;
  ZeroedTable<NodeWord> words_;  // By node.

  // Hints while threads run, and exact when they are stopped. Raised before a push, so never too low.
  alignas(kCacheLineBytes) std::atomic<std::size_t> hole_bytes_ = 0;
  std::atomic<std::size_t> unmerged_bytes_ = 0;
  std::atomic<bool> merged_ = false;  // Until then, every hole is in the bin of its size.
  std::array<IndexStack, kMaxBins> bins_;
};

}  // namespace heaphammer
