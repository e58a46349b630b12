#pragma once

#include <array>
#include <cstdint>

#include "harness/check/model/schedule.h"

namespace heaphammer::check {

// A vector clock. Whatever thread `t` did at a time up to `clock[t]` happens before the point that has this clock.
// Times begin at 1.
struct alignas(64) Clock : std::array<std::uint32_t, kThreads> {
  [[gnu::always_inline]] void Join(const Clock& other) { times() = __builtin_elementwise_max(times(), other.times()); }

  // Stores the whole vector, because the next Join would stall on a wide load of a narrow store.
  [[gnu::always_inline]] void Tick(unsigned thread) {
    constexpr Times kThreadNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    times() -= kThreadNumbers == thread;
  }

 private:
  using Times [[gnu::vector_size(64), gnu::may_alias]] = std::uint32_t;

  Times& times() { return *reinterpret_cast<Times*>(data()); }
  const Times& times() const { return *reinterpret_cast<const Times*>(data()); }
};

}  // namespace heaphammer::check
