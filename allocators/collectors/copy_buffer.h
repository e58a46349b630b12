#pragma once

#include <thread>

#include "allocators/backends/backend.h"
#include "allocators/collectors/card_table.h"
#include "allocators/collectors/space.h"
#include "allocators/platform/poison.h"
#include "allocators/platform/rare_call.h"

namespace heaphammer {

// One collector thread's buffer in a space that it copies to: a promotion buffer, when the space is old.
class CopyBuffer {
 public:
  explicit CopyBuffer(AllocationStats& stats) : stats_(stats) {}

  // With `inject_delays`, each refill yields the core: between reading a mark word and forwarding it, where races lie.
  void Begin(Space& space, int workers, bool inject_delays) {
    inject_delays_ = inject_delays;
    pool_ = &space.pool();
    const std::size_t share = space.free_bytes() / (kBuffersPerWorker * static_cast<std::size_t>(workers));
    buffer_bytes_ = std::clamp(AlignDown(share, kBufferGranuleBytes), kBufferGranuleBytes, kLargestBytes);
    refused_bytes_ = SIZE_MAX;
  }

  // Taking a block's lock waits for all earlier stores to complete, so the stores that copy must not miss the cache.
  static void PrefetchBeyond(const std::byte* copy) { __builtin_prefetch(copy + kPrefetchBytes, 1); }

  // Null when the space has no room for it.
  [[gnu::always_inline]] std::byte* Allocate(std::size_t bytes) {
    if (bytes <= free_.size()) [[likely]] {
      PrefetchBeyond(free_.begin);
      if (free_.begin == nullptr) __builtin_unreachable();
      return free_.Cut(bytes);
    }
    if (bytes >= refused_bytes_) return nullptr;
    return CallRarely([this, bytes] { return Refill(bytes); });
  }

  // Leaves a gap, so that the next object shares no cache line with the last.
  void Separate() {
    const Range gap = {free_.begin, free_.begin + std::min(free_.size(), kBufferGranuleBytes)};
    Poison(gap);
    stats_.buffer_waste_bytes += gap.size();
    free_.begin = gap.end;
  }

  void Retire() {
    Poison(free_);
    if (!free_.empty() && !pool_->Give(free_, stats_)) stats_.buffer_waste_bytes += free_.size();
    free_ = own_cards_ = {};
  }

  // Whether all of the card that holds `block` is in this buffer.
  bool OwnsCardOf(const std::byte* block) const { return own_cards_.Contains(block); }

 private:
  static constexpr std::size_t kPrefetchBytes = kKiB;
  static constexpr std::size_t kLargestBytes = 128 * kKiB;
  static constexpr std::size_t kBuffersPerWorker = 32;
  static constexpr std::size_t kWasteFraction = 32;

  [[gnu::noinline]] std::byte* Refill(std::size_t bytes) {
    if (inject_delays_) std::this_thread::yield();
    const bool beside = free_.size() > buffer_bytes_ / kWasteFraction;
    Range taken;
    if (beside) taken = pool_->Take(bytes, bytes, stats_);
    if (taken.empty()) {
      Retire();
      taken = free_ = pool_->Take(bytes, std::max(bytes, buffer_bytes_), stats_);
      if (taken.empty()) {
        refused_bytes_ = bytes;
        return nullptr;
      }
      own_cards_ = WholeCards(taken);
      free_.Cut(bytes);
    }
    Unpoison(taken);
    return taken.begin;
  }

  Range free_;
  Range own_cards_;
  AllocationStats& stats_;
  RangePool* pool_ = nullptr;
  bool inject_delays_ = false;
  std::size_t buffer_bytes_ = 0;
  std::size_t refused_bytes_ = 0;  // The space had no room for this, so there is no point in asking for more.
};

}  // namespace heaphammer
