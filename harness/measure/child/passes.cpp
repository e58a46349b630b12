#include "harness/measure/child/passes.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "allocators/platform/clock.h"
#include "allocators/platform/threads.h"
#include "harness/measure/child/probe.h"
#include "harness/measure/child/scheduling.h"
#include "harness/measure/machine.h"

namespace heaphammer {
namespace {

Recorded RecordedIn(const trace::ScriptSummary& summary) {
  Recorded recorded = {.other_processes = summary.other_processes};
  if (summary.program_cpu_us != 0) recorded.program_cpu_seconds = static_cast<double>(summary.program_cpu_us) / 1e6;
  return recorded;
}

}  // namespace

bool WarmsUp(const Case& test) {
  // A trace is a program's whole life, which began on an empty heap. After a warm-up, a malloc that keeps its pages
  // would be spared the faults that the program took, and one that cannot reuse them would hold two runs' memory.
  if (ScriptOf(test.job.workload) != nullptr) return false;
  // A cold page costs about twenty allocations. That is nothing to a count, and memory is followed from the start.
  return !test.measures.memory && !test.measures.contention;
}

Measurement TimeThreads(const Job& job, const std::function<std::uint64_t(int thread)>& body) {
  // Each thread reads the clocks itself, so that starting and joining threads stay outside the timing.
  std::vector<ThreadRun> runs(job.threads);
  std::vector<std::uint64_t> cpu_ns(2 * runs.size());
  std::vector<std::uint64_t> checksums(job.threads);
  RunOnThreads(job.threads, [&](int thread) {
    ThreadRun& run = runs[thread];
    run.before = ThreadUsage::Now();
    cpu_ns[thread] = ProcessCpuNs();
    run.start_ns = NowNs();
    checksums[thread] = body(thread);
    run.end_ns = NowNs();
    cpu_ns[job.threads + thread] = ProcessCpuNs();
    run.after = ThreadUsage::Now();
  });
  const std::uint64_t start_ns = std::ranges::min(runs, {}, &ThreadRun::start_ns).start_ns;
  const std::uint64_t end_ns = std::ranges::max(runs, {}, &ThreadRun::end_ns).end_ns;
  const auto [first_cpu_ns, last_cpu_ns] = std::ranges::minmax(cpu_ns);
  Scheduling scheduling = SchedulingOf(runs, UsableCores());
  const trace::Script* const script = ScriptOf(job.workload);
  if (script != nullptr) scheduling.fairness.reset();  // A trace's threads do unequal work.
  return {.seconds = static_cast<double>(end_ns - start_ns) / 1e9,
          .cpu_seconds = static_cast<double>(last_cpu_ns - first_cpu_ns) / 1e9,
          .operations = CountOperations(job),
          .checksum = std::reduce(checksums.begin(), checksums.end()),
          .scheduling = scheduling,
          .huge_page_bytes = HugePageBytes(),
          .recorded = script != nullptr ? std::optional(RecordedIn(script->summary())) : std::nullopt,
          .start_ns = start_ns};
}

Contention ContentionOf(const AllocationStats& stats) {
  const CasCount cas = stats.total_cas();
  Contention contention = {.cas_attempts = cas.attempts,
                           .cas_failures = cas.failures,
                           .other_atomics = stats.other_atomics,
                           .locks = stats.locks,
                           .lock_waits = stats.lock_waits,
                           .refills = stats.refills};
  for (std::size_t site = 0; site < stats.cas.size(); ++site) {
    const CasCount& count = stats.cas[site];
    if (count.attempts > 0) contention.cas_sites.push_back({kCasSiteNames[site], count.attempts, count.failures});
  }
  return contention;
}

std::unique_ptr<Instrument> MakeInstrument(const Case& test, Gauge& gauge) {
  if (test.measures.latency) return MakeLatencyInstrument(test.measures.rate);
  if (test.measures.memory) return MakeMemoryInstrument(gauge, CountOperations(test.job));
  return std::make_unique<Instrument>();
}

}  // namespace heaphammer
