// The method of a trial, the same for every allocator: a warm-up, then a timed pass.
#pragma once

#include <cstdint>
#include <functional>

#include "allocators/backends/allocation_stats.h"
#include "harness/measure/machine.h"
#include "harness/measure/trial.h"
#include "workloads/dispatch.h"

namespace heaphammer {

// Runs `body` on the job's threads, timed from the first one's start to the last one's end. It sums their checksums.
Measurement TimeThreads(const Job& job, const std::function<std::uint64_t(int thread)>& body);

// Whether the timed pass of this case follows a warm-up.
bool WarmsUp(const Case& test);

// A malloc has its whole footprint after one pass. An adaptive heap grows with each collection, so it is warmed up
// again while it is still growing.
template <class Subject>
inline constexpr int kMostWarmUps = requires { typename Subject::GrowsByItself; } ? 3 : 1;
inline constexpr std::uint64_t kSettledGrowthBytes = 32 * kMiB;

// `subject` is the allocator under test:
//   subject.WithMemory(use)  attaches the calling thread, and returns use(memory) for a model of Memory;
//   subject.Settle()         reclaims what the warm-up left, and zeroes its counters;
//   subject.Report(m)        adds its counters to a Measurement.
// If the case asks for a measure, the subject probes the second pass for it.
template <class Subject>
Measurement WarmUpAndMeasure(const Case& test, Subject& subject) {
  const auto pass = [&subject](const Job& part) {
    Measurement measured;
    WithWorkload(part, [&](const auto& workload) {
      measured = TimeThreads(part, [&](int thread) {
        return subject.WithMemory([&](auto& memory) { return RunIfSuited(workload, memory, thread); });
      });
    });
    return measured;
  };
  if (WarmsUp(test)) {
    Job warm_up = test.job;
    warm_up.ops /= 3;
    for (int left = kMostWarmUps<Subject>; left > 0; --left) {
      const std::uint64_t before_bytes = PeakResidentBytes();
      pass(warm_up);
      if (PeakResidentBytes() < before_bytes + kSettledGrowthBytes) break;
    }
  }
  subject.Settle();
  Measurement measured = pass(test.job);
  subject.Report(measured);
  return measured;
}

Contention ContentionOf(const AllocationStats& stats);

}  // namespace heaphammer
