#pragma once

#include <algorithm>
#include <atomic>

#include "allocators/backends/allocation_stats.h"
#include "allocators/platform/range.h"

namespace heaphammer {

// Hands out disjoint ranges from the front of one region. Claims and GiveBack are lock-free; Reset needs them stopped.
// A claim acquires what GiveBack releases, since the giver may have written to the range.
class SharedTop {
 public:
  void Reset(Range free) {
    top_.store(free.begin, std::memory_order_relaxed);
    end_ = free.end;
  }

  Range free() const { return {top_.load(std::memory_order_relaxed), end_}; }

  // Returns `most` bytes or all that is left; an empty range when that is fewer than `least`.
  Range Claim(std::size_t least, std::size_t most, AllocationStats& stats) {
    for (Range rest = free(); least <= rest.size();) {
      if (const Range claimed = TryClaim(rest, most, stats); !claimed.empty()) return claimed;
    }
    return {};
  }

  // The same, but only if the range would begin at `begin`.
  Range ClaimAt(const std::byte* begin, std::size_t least, std::size_t most, AllocationStats& stats) {
    Range rest = free();
    return rest.begin == begin && least <= rest.size() ? TryClaim(rest, most, stats) : Range{};
  }

  // Takes back `range` if nothing was claimed after it.
  bool GiveBack(Range range, AllocationStats& stats) {
    return range.end == top_.load(std::memory_order_relaxed) &&
           stats.at(CasSite::kSharedTop).Try(top_, range.end, range.begin, std::memory_order_release);
  }

  // Claim and GiveBack without a compare-and-swap, for callers that all hold one lock.
  Range ClaimAlone(std::size_t least, std::size_t most) {
    const Range rest = free();
    if (least > rest.size()) return {};
    const Range claimed = {rest.begin, rest.begin + std::min(most, rest.size())};
    top_.store(claimed.end, std::memory_order_relaxed);
    return claimed;
  }
  bool GiveBackAlone(Range range) {
    if (range.end != free().begin) return false;
    top_.store(range.begin, std::memory_order_relaxed);
    return true;
  }

 private:
  // On failure `rest` becomes what is free now.
  Range TryClaim(Range& rest, std::size_t most, AllocationStats& stats) {
    const Range wanted = {rest.begin, rest.begin + std::min(most, rest.size())};
    return stats.at(CasSite::kSharedTop).Try(top_, rest.begin, wanted.end, std::memory_order_acquire) ? wanted
                                                                                                      : Range{};
  }

  alignas(kCacheLineBytes) std::atomic<std::byte*> top_ = nullptr;
  std::byte* end_ = nullptr;
};

}  // namespace heaphammer
