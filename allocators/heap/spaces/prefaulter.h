#pragma once

#include <atomic>
#include <vector>

#include "allocators/platform/clock.h"
#include "allocators/platform/reservation.h"

namespace heaphammer {

// Has the mutators fault in new pages one at a time before they are needed, so that collections take no page faults,
// and measures how long that takes. On a virtual machine whose host has reclaimed free memory, faulting a page in costs
// ten times as much as copying into it. Any running mutator may call Step. The other methods need the world stopped.
class Prefaulter {
 public:
  struct Faults {
    std::size_t bytes = 0;
    std::uint64_t duration_ns = 0;
  };

  // A mutator steps each time that it has allocated this much.
  static constexpr std::size_t kStepBytes = kHugePageBytes / 4;

  // Sets the huge pages to fault in, and forgets any that were still scheduled.
  void Schedule(std::vector<std::byte*> pages) {
    pages_ = std::move(pages);
    next_.store(0, std::memory_order_relaxed);
  }

  // Relaxed: a safepoint orders the counts.
  void Step() {
    if (next_.load(std::memory_order_relaxed) >= pages_.size()) return;
    const std::size_t index = next_.fetch_add(1, std::memory_order_relaxed);
    if (index >= pages_.size() || IsResident(pages_[index])) return;
    const std::uint64_t start_ns = NowNs();
    if (!Populate({pages_[index], pages_[index] + kHugePageBytes})) return;
    duration_ns_.fetch_add(NowNs() - start_ns, std::memory_order_relaxed);
    bytes_.fetch_add(kHugePageBytes, std::memory_order_relaxed);
  }

  // Since the last call.
  Faults TakeFaults() {
    return {bytes_.exchange(0, std::memory_order_relaxed), duration_ns_.exchange(0, std::memory_order_relaxed)};
  }

 private:
  std::vector<std::byte*> pages_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<std::uint64_t> duration_ns_ = 0;
};

}  // namespace heaphammer
