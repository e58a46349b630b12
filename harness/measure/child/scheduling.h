#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "harness/measure/metrics.h"

namespace heaphammer {

// What the kernel has counted for the calling thread so far.
struct ThreadUsage {
  static ThreadUsage Now();

  std::uint64_t cpu_ns = 0;
  std::uint64_t voluntary_switches = 0;
  std::uint64_t involuntary_switches = 0;
  std::optional<std::uint64_t> queued_ns{};  // Runnable and without a core. A kernel need not count this.
};

// One thread's part of a pass.
struct ThreadRun {
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  ThreadUsage before{};
  ThreadUsage after{};
};

// There is at least one run, and all were free to start together. Fairness presumes that each did the same work.
Scheduling SchedulingOf(std::span<const ThreadRun> runs, int cores);

}  // namespace heaphammer
