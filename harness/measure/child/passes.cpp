#include "harness/measure/child/passes.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "allocators/platform/clock.h"
#include "allocators/platform/threads.h"
#include "harness/measure/machine.h"

namespace heaphammer {

Measurement TimeThreads(const Job& job, const std::function<std::uint64_t(int thread)>& body) {
  // Each thread reads the clocks itself, so that starting and joining threads stay outside the timing.
  std::vector<std::uint64_t> wall_ns(2 * static_cast<std::size_t>(job.threads));
  std::vector<std::uint64_t> cpu_ns(wall_ns.size());
  std::vector<std::uint64_t> checksums(job.threads);
  RunOnThreads(job.threads, [&](int thread) {
    cpu_ns[thread] = ProcessCpuNs();
    wall_ns[thread] = NowNs();
    checksums[thread] = body(thread);
    wall_ns[job.threads + thread] = NowNs();
    cpu_ns[job.threads + thread] = ProcessCpuNs();
  });
  const auto span_seconds = [](const std::vector<std::uint64_t>& readings) {
    const auto [first, last] = std::ranges::minmax(readings);
    return static_cast<double>(last - first) / 1e9;
  };
  return {.seconds = span_seconds(wall_ns),
          .cpu_seconds = span_seconds(cpu_ns),
          .operations = CountOperations(job),
          .checksum = std::reduce(checksums.begin(), checksums.end())};
}

Contention ContentionOf(const AllocationStats& stats) {
  const CasCount cas = stats.total_cas();
  return {.cas_attempts = cas.attempts,
          .cas_failures = cas.failures,
          .other_atomics = stats.other_atomics,
          .locks = stats.locks,
          .lock_waits = stats.lock_waits,
          .refills = stats.refills};
}

std::optional<Percentiles> PercentilesOf(std::span<std::uint64_t> samples) {
  if (samples.empty()) return std::nullopt;
  std::ranges::sort(samples);
  const auto at = [&](std::size_t per_myriad) { return samples[(samples.size() * per_myriad + 9999) / 10'000 - 1]; };
  return Percentiles{at(5000), at(9900), at(9990),      samples.back(), std::reduce(samples.begin(), samples.end()),
                     at(9000), at(9999), samples.size()};
}

}  // namespace heaphammer
