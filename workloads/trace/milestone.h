#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

#include "allocators/platform/range.h"
#include "allocators/platform/signal.h"

namespace heaphammer::trace {

// A position that one thread advances and others wait for. Sleepers are woken only when one of them can go on.
// Everything is seq_cst, as Signal needs: either Advance sees what a waiter wants, or the waiter sees the position.
class alignas(kCacheLineBytes) Milestone {
 public:
  static constexpr std::uint64_t kEnd = std::numeric_limits<std::uint64_t>::max();

  bool Reached(std::uint64_t position) const { return position_ >= position; }

  void Advance(std::uint64_t position) {
    position_ = position;
    if (position < wanted_) return;
    wanted_ = kEnd;
    signal_.Notify();
  }

  void Await(std::uint64_t position) {
    signal_.Await(kSpinNs, [&] {
      std::uint64_t wanted = wanted_;
      while (position < wanted && !wanted_.compare_exchange_weak(wanted, position)) continue;
      return Reached(position);
    });
  }

 private:
  static constexpr std::uint64_t kSpinNs = 20'000;  // About what a sleep and a wake-up cost.

  std::atomic<std::uint64_t> position_ = 0;
  std::atomic<std::uint64_t> wanted_ = kEnd;
  Signal signal_;
};

}  // namespace heaphammer::trace
