#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "harness/check/model/schedule.h"

namespace heaphammer::check {

// A vector clock. Whatever thread `t` did at a time up to `clock[t]` happens before the point that has this clock.
// Times begin at 1.
struct alignas(64) Clock : std::array<std::uint32_t, kThreads> {
  [[gnu::always_inline]] void Join(const Clock& other) {
    Clock joined;
    for (unsigned thread = 0; thread < kThreads; ++thread) joined[thread] = std::max((*this)[thread], other[thread]);
    *this = joined;
  }

  // As wide as a Join, which would otherwise have to wait for the store of the one part.
  [[gnu::always_inline]] void Tick(unsigned own) {
    Clock ticked;
    for (unsigned thread = 0; thread < kThreads; ++thread) ticked[thread] = (*this)[thread] + (thread == own ? 1 : 0);
    *this = ticked;
  }
};

}  // namespace heaphammer::check
