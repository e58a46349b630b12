// The method of a trial, the same for every allocator: a warm-up, then a timed pass.
#pragma once

#include <cstdint>
#include <functional>

#include "allocators/backends/allocation_stats.h"
#include "harness/measure/trial.h"
#include "workloads/dispatch.h"

namespace heaphammer {

// Runs `body` on the job's threads, timed from the first one's start to the last one's end. It sums their checksums.
Measurement TimeThreads(const Job& job, const std::function<std::uint64_t(int thread)>& body);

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
  // A cold page costs about twenty allocations. That is nothing to a count, and memory is followed from the start.
  if (!test.measures.memory && !test.measures.contention) {
    Job warm_up = test.job;
    warm_up.ops /= 3;
    pass(warm_up);
  }
  subject.Settle();
  Measurement measured = pass(test.job);
  subject.Report(measured);
  return measured;
}

Contention ContentionOf(const AllocationStats& stats);

}  // namespace heaphammer
