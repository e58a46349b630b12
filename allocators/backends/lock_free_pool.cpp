#include "allocators/backends/lock_free_pool.h"

#include <bit>
#include <utility>

namespace heaphammer {
namespace {

constexpr std::uint64_t kListedBit = 1;
constexpr int kOffsetShift = 1;
constexpr int kSizeShift = 17;

// A merge visits every hole, so it waits until this share of them, by bytes, is new.
constexpr std::size_t kMergeShare = 16;

}  // namespace

LockFreePool::LockFreePool(Range region, std::size_t granule_bytes)
    : region_(region),
      granule_bytes_(granule_bytes),
      bin_count_(BinOf(region.size()) + 1),
      links_(NodeEndingAt(region.end)),
      words_(NodeEndingAt(region.end) + 1) {
  wilderness().Reset(region);
}

std::size_t LockFreePool::BinOf(std::size_t bytes) const {
  const std::size_t granules = bytes >> std::countr_zero(granule_bytes_);
  const std::size_t shift = Excess(std::bit_width(granules), std::bit_width(kBinsPerDoubling));
  return shift * kBinsPerDoubling + (granules >> shift);
}

std::uint32_t LockFreePool::NodeEndingAt(const std::byte* end) const {
  const auto offset = static_cast<std::size_t>(end - region_.begin);
  return static_cast<std::uint32_t>((offset + granule_bytes_ - 1) >> std::countr_zero(granule_bytes_));
}

LockFreePool::NodeWord LockFreePool::Encode(Range hole) const {
  const std::size_t last_offset = (Range{region_.begin, hole.end}.size() - 1) & (granule_bytes_ - 1);
  return hole.size() << kSizeShift | last_offset << kOffsetShift | kListedBit;
}

Range LockFreePool::Decode(std::uint32_t node, NodeWord word) const {
  const std::size_t last_offset = word % (1U << kSizeShift) >> kOffsetShift;
  std::byte* const end = region_.begin + (node - 1) * granule_bytes_ + last_offset + 1;
  return {end - (word >> kSizeShift), end};
}

// Relaxed: it is only a hint until a Change succeeds.
Range LockFreePool::HoleAt(std::uint32_t node) const {
  return Decode(node, WordAt(node).load(std::memory_order_relaxed));
}

// A word that has changed and come back stands for free memory again, so it needs no tag. It acquires the last use of
// the memory that it takes, and releases that of the memory that it adds, and of the link of a node that it unlists.
bool LockFreePool::Change(std::uint32_t node, NodeWord& seen, NodeWord word, AllocationStats& stats) {
  return stats.at(CasSite::kFreeRanges).Try(WordAt(node), seen, word, std::memory_order_acq_rel);
}

void LockFreePool::Publish(Range hole, AllocationStats& stats) {
  const std::uint32_t node = NodeEndingAt(hole.end);
  // A node that is still listed is filed again by whoever next holds it. No other thread writes an unlisted one's word.
  NodeWord seen = WordAt(node).load(std::memory_order_acquire);
  if (seen == kListedBit && Change(node, seen, Encode(hole), stats)) return;
  WordAt(node).store(Encode(hole), std::memory_order_release);
  bins_[BinOf(hole.size())].Push(node, links_, stats.at(CasSite::kFreeRanges));
}

// Puts a node that this thread has popped in the bin of its hole, or unlists it if it has none.
void LockFreePool::File(std::uint32_t node, AllocationStats& stats) {
  NodeWord seen = WordAt(node).load(std::memory_order_relaxed);
  if (seen == kListedBit && Change(node, seen, 0, stats)) return;
  bins_[BinOf(Decode(node, seen).size())].Push(node, links_, stats.at(CasSite::kFreeRanges));
}

void LockFreePool::CountRemoved(std::size_t bytes, AllocationStats& stats) {
  hole_bytes_.fetch_sub(bytes, std::memory_order_relaxed);
  ++stats.other_atomics;
}

// Takes the front of the node's hole, if that has `least`. A popped node is filed again either way.
Range LockFreePool::Cut(std::uint32_t node, std::size_t least, std::size_t most, Hold hold, AllocationStats& stats) {
  NodeWord seen = WordAt(node).load(std::memory_order_relaxed);
  for (Range hole; (hole = Decode(node, seen)).size() >= least;) {
    const bool whole = Excess(hole.size(), most) < granule_bytes_;
    const Range taken = {hole.begin, whole ? hole.end : hole.begin + most};
    const NodeWord emptied = hold == Hold::kPopped ? 0 : kListedBit;
    if (!Change(node, seen, whole ? emptied : Encode({taken.end, hole.end}), stats)) continue;
    if (hold == Hold::kPopped && !whole) File(node, stats);
    CountRemoved(taken.size(), stats);
    stats.cut_hole_bytes += hole.size();
    return taken;
  }
  if (hold == Hold::kPopped) File(node, stats);
  return {};
}

Range LockFreePool::TakeHole(std::size_t least, std::size_t most, AllocationStats& stats) {
  if (hole_bytes() < least) return {};
  for (std::size_t bin = BinOf(least); bin < bin_count_; ++bin) {
    // A hole in its own bin can be too short only in the first. One that has left its bin is popped to be filed again.
    const auto worth_popping = [&](std::uint32_t node) {
      const std::size_t bytes = HoleAt(node).size();
      return bytes >= least || bytes == 0 || BinOf(bytes) != bin;
    };
    while (const std::uint32_t node = bins_[bin].PopIf(links_, stats.at(CasSite::kFreeRanges), worth_popping)) {
      if (const Range taken = Cut(node, least, most, Hold::kPopped, stats); !taken.empty()) return taken;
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
  Publish(range, stats);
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

// Takes the whole of the hole that ends there, if there is one. It stays in hole_bytes_.
Range LockFreePool::ClaimEndingAt(const std::byte* end, AllocationStats& stats) {
  const std::uint32_t node = NodeEndingAt(end);
  if (node == 0) return {};
  NodeWord seen = WordAt(node).load(std::memory_order_relaxed);
  for (Range hole; !(hole = Decode(node, seen)).empty() && hole.end == end;) {
    if (Change(node, seen, kListedBit, stats)) return hole;
  }
  return {};
}

// Grows the node's hole downwards, by one neighbour at a time.
void LockFreePool::JoinPredecessors(std::uint32_t node, AllocationStats& stats) {
  NodeWord seen = WordAt(node).load(std::memory_order_relaxed);
  for (Range hole; !(hole = Decode(node, seen)).empty();) {
    const Range before = ClaimEndingAt(hole.begin, stats);
    if (before.empty()) return;
    const NodeWord joined = Encode({before.begin, hole.end});
    if (!Change(node, seen, joined, stats)) return Publish(before, stats);
    seen = joined;
  }
}

Range LockFreePool::MergeAndTake(std::size_t bytes, AllocationStats& stats) {
  unmerged_bytes_.store(0, std::memory_order_relaxed);
  merged_.store(true, std::memory_order_relaxed);
  Range taken;
  for (std::uint32_t next = PopAllByAddress(stats); next != 0;) {
    // The last hole of a run takes in the others, so that it is never itself out of reach.
    std::uint32_t first = next;
    std::uint32_t last = next;
    while ((next = links_.Next(last)) != 0 && HoleAt(next).begin == HoleAt(last).end) last = next;
    JoinPredecessors(last, stats);
    while (first != last) File(std::exchange(first, links_.Next(first)), stats);

    if (taken.empty() && HoleAt(last).size() >= bytes) {
      taken = Cut(last, bytes, bytes, Hold::kPopped, stats);
      continue;
    }
    if (const std::byte* const top = wilderness().free().begin; HoleAt(last).end == top) {
      if (const Range hole = ClaimEndingAt(top, stats); !hole.empty()) {
        wilderness().GiveBack(hole, stats) ? CountRemoved(hole.size(), stats) : Publish(hole, stats);
      }
    }
    File(last, stats);
  }
  return taken;
}

Range LockFreePool::TakeByAddress(std::size_t bytes, AllocationStats& stats) {
  merged_.store(true, std::memory_order_relaxed);
  for (std::uint32_t node = NodeEndingAt(wilderness().free().begin); node != 0 && hole_bytes() >= bytes; --node) {
    JoinPredecessors(node, stats);
    if (const Range taken = Cut(node, bytes, bytes, Hold::kNone, stats); !taken.empty()) return taken;
  }
  return {};
}

void LockFreePool::ForgetHoles() {
  for (std::size_t bin = 0; bin < bin_count_; ++bin) {
    for (std::uint32_t node = bins_[bin].top(); node != 0; node = links_.Next(node)) {
      WordAt(node).store(0, std::memory_order_relaxed);
    }
    bins_[bin].Clear();
  }
  hole_bytes_.store(0, std::memory_order_relaxed);
  unmerged_bytes_.store(0, std::memory_order_relaxed);
  merged_.store(false, std::memory_order_relaxed);
}

void LockFreePool::ForEachHole(const std::function<void(Range)>& visit) const {
  for (const IndexStack& bin : bins_) {
    for (std::uint32_t node = bin.top(); node != 0; node = links_.Next(node)) {
      if (const Range hole = HoleAt(node); !hole.empty()) visit(hole);
    }
  }
}

// A pool that never merges, as a swept generation's, searches one bin at most.
std::size_t LockFreePool::largest_free_bytes() const {
  std::size_t largest = RangePool::largest_free_bytes();
  for (std::size_t bin = bin_count_; bin-- > (merged_.load(std::memory_order_relaxed) ? 0 : BinOf(largest));) {
    for (std::uint32_t node = bins_[bin].top(); node != 0; node = links_.Next(node)) {
      largest = std::max(largest, HoleAt(node).size());
    }
  }
  return largest;
}

}  // namespace heaphammer
