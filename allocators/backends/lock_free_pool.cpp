#include "allocators/backends/lock_free_pool.h"

#include <bit>
#include <utility>

namespace heaphammer {
namespace {

constexpr int kOffsetBits = 16;

// A merge visits every hole, so it waits until this share of them, by bytes, is new.
constexpr std::size_t kMergeShare = 16;

}  // namespace

LockFreePool::LockFreePool(Range region, std::size_t granule_bytes)
    : region_(region),
      granule_bytes_(granule_bytes),
      bin_count_(BinOf(region.size()) + 1),
      links_(region.size() / granule_bytes),
      extents_(region.size() / granule_bytes + 1) {
  wilderness().Reset(region);
}

std::size_t LockFreePool::BinOf(std::size_t bytes) const {
  const std::size_t granules = bytes >> std::countr_zero(granule_bytes_);
  const std::size_t shift = Excess(std::bit_width(granules), std::bit_width(kBinsPerDoubling));
  return shift * kBinsPerDoubling + (granules >> shift);
}

Range LockFreePool::HoleAt(std::uint32_t node) const {
  // Atomic because a stalled thread may look at a node that another is filling in.
  const std::uint64_t extent = std::atomic_ref(extents_[node]).load(std::memory_order_relaxed);
  std::byte* const begin = region_.begin + (node - 1) * granule_bytes_ + extent % (1U << kOffsetBits);
  return {begin, begin + (extent >> kOffsetBits)};
}

void LockFreePool::Push(Range hole, AllocationStats& stats) {
  const auto offset = static_cast<std::size_t>(hole.begin - region_.begin);
  const auto node = static_cast<std::uint32_t>((offset >> std::countr_zero(granule_bytes_)) + 1);
  const std::uint64_t extent = hole.size() << kOffsetBits | (offset & (granule_bytes_ - 1));
  std::atomic_ref(extents_[node]).store(extent, std::memory_order_relaxed);
  bins_[BinOf(hole.size())].Push(node, links_, stats.at(CasSite::kFreeRanges));
}

void LockFreePool::CountRemoved(std::size_t bytes, AllocationStats& stats) {
  hole_bytes_.fetch_sub(bytes, std::memory_order_relaxed);
  ++stats.other_atomics;
}

Range LockFreePool::Split(Range hole, std::size_t most, AllocationStats& stats) {
  if (Excess(hole.size(), most) >= granule_bytes_) {
    Push({hole.begin + most, hole.end}, stats);
    hole.end = hole.begin + most;
  }
  CountRemoved(hole.size(), stats);
  return hole;
}

Range LockFreePool::TakeHole(std::size_t least, std::size_t most, AllocationStats& stats) {
  if (hole_bytes() < least) return {};
  // Only in the first bin can a hole be too short.
  const auto fits = [&](std::uint32_t node) { return HoleAt(node).size() >= least; };
  for (std::size_t bin = BinOf(least); bin < bin_count_; ++bin) {
    if (const std::uint32_t node = bins_[bin].PopIf(links_, stats.at(CasSite::kFreeRanges), fits)) {
      return Split(HoleAt(node), most, stats);
    }
  }
  return {};
}

Range LockFreePool::Take(std::size_t least, std::size_t most, AllocationStats& stats) {
  const Range hole = TakeHole(least, most, stats);
  return hole.empty() ? RangePool::Take(least, most, stats) : hole;
}

bool LockFreePool::Give(Range range, AllocationStats& stats) {
  if (RangePool::Give(range, stats)) return true;
  if (range.size() < granule_bytes_) return false;
  hole_bytes_.fetch_add(range.size(), std::memory_order_relaxed);
  unmerged_bytes_.fetch_add(range.size(), std::memory_order_relaxed);
  stats.other_atomics += 2;
  Push(range, stats);
  return true;
}

bool LockFreePool::merge_is_due() const {
  return unmerged_bytes_.load(std::memory_order_relaxed) > hole_bytes() / kMergeShare;
}

std::uint32_t LockFreePool::MergeChains(std::uint32_t a, std::uint32_t b) {
  std::uint32_t first = 0;
  for (std::uint32_t last = 0;; last = std::exchange(a, links_.Next(a))) {
    if (a == 0 || (b != 0 && b < a)) std::swap(a, b);
    if (last == 0) {
      first = a;
    } else {
      links_.Link(last, a);
    }
    if (b == 0) return first;
  }
}

// A merge sort of the nodes in place: calling malloc here would forfeit lock-freedom.
std::uint32_t LockFreePool::PopAllByAddress(AllocationStats& stats) {
  std::array<std::uint32_t, 32> runs{};  // Each is empty, or a sorted chain of 2^index nodes.
  for (std::size_t bin = 0; bin < bin_count_; ++bin) {
    for (std::uint32_t node = bins_[bin].PopAll(stats.at(CasSite::kFreeRanges)); node != 0;) {
      std::uint32_t run = std::exchange(node, links_.Next(node));
      links_.Link(run, 0);
      std::size_t index = 0;
      for (; runs[index] != 0; ++index) run = MergeChains(std::exchange(runs[index], 0), run);
      runs[index] = run;
    }
  }
  std::uint32_t sorted = 0;
  for (const std::uint32_t run : runs) sorted = MergeChains(run, sorted);
  return sorted;
}

Range LockFreePool::MergeAndTake(std::size_t bytes, AllocationStats& stats) {
  unmerged_bytes_.store(0, std::memory_order_relaxed);
  Range taken;
  for (std::uint32_t node = PopAllByAddress(stats); node != 0;) {
    Range hole = HoleAt(node);
    while ((node = links_.Next(node)) != 0 && HoleAt(node).begin == hole.end) hole.end = HoleAt(node).end;
    if (taken.empty() && hole.size() >= bytes) {
      taken = Split(hole, bytes, stats);
    } else if (wilderness().GiveBack(hole, stats)) {
      CountRemoved(hole.size(), stats);
    } else {
      Push(hole, stats);
    }
  }
  return taken;
}

void LockFreePool::ForgetHoles() {
  for (std::size_t bin = 0; bin < bin_count_; ++bin) bins_[bin].Clear();
  hole_bytes_.store(0, std::memory_order_relaxed);
  unmerged_bytes_.store(0, std::memory_order_relaxed);
}

void LockFreePool::ForEachHole(const std::function<void(Range)>& visit) const {
  for (const IndexStack& bin : bins_) {
    for (std::uint32_t node = bin.top(); node != 0; node = links_.Next(node)) visit(HoleAt(node));
  }
}

// Searches one bin at most, and none while the wilderness is clearly the largest.
std::size_t LockFreePool::largest_free_bytes() const {
  std::size_t largest = RangePool::largest_free_bytes();
  for (std::size_t bin = bin_count_; bin-- > BinOf(largest);) {
    for (std::uint32_t node = bins_[bin].top(); node != 0; node = links_.Next(node)) {
      largest = std::max(largest, HoleAt(node).size());
    }
  }
  return largest;
}

}  // namespace heaphammer
