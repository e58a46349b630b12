#include "harness/measure/child/scheduling.h"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "allocators/platform/range.h"

namespace heaphammer {
namespace {

// Threads overlapped if all were at work for this much of the pass, and more than this many ran on average.
constexpr double kLeastOverlap = 0.5;
constexpr double kLeastRunningThreads = 1.1;

double RoundedRatio(std::uint64_t part, std::uint64_t whole) {
  return std::round(1000.0 * static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1))) / 1000;
}

}  // namespace

ThreadUsage ThreadUsage::Now() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return {used.tv_sec * std::uint64_t{1'000'000'000} + used.tv_nsec, static_cast<std::uint64_t>(usage.ru_nvcsw),
          static_cast<std::uint64_t>(usage.ru_nivcsw)};
}

Scheduling SchedulingOf(std::span<const ThreadRun> runs, int cores) {
  Scheduling scheduling = {.oversubscribed = std::ssize(runs) > cores};
  std::uint64_t cpu_ns = 0;
  for (const ThreadRun& run : runs) {
    cpu_ns += run.after.cpu_ns - run.before.cpu_ns;
    scheduling.voluntary_switches += run.after.voluntary_switches - run.before.voluntary_switches;
    scheduling.involuntary_switches += run.after.involuntary_switches - run.before.involuntary_switches;
  }
  const auto [first_started, last_started] = std::ranges::minmax(runs, {}, &ThreadRun::start_ns);
  const auto [first_ended, last_ended] = std::ranges::minmax(runs, {}, &ThreadRun::end_ns);
  const std::uint64_t pass_ns = last_ended.end_ns - first_started.start_ns;
  scheduling.running_threads = RoundedRatio(cpu_ns, pass_ns);
  if (runs.size() == 1) return scheduling;
  const auto length_ns = [](const ThreadRun& run) { return run.end_ns - run.start_ns; };
  const auto [fastest, slowest] = std::ranges::minmax(runs, {}, length_ns);
  scheduling.fairness = RoundedRatio(length_ns(fastest), length_ns(slowest));
  scheduling.overlap = RoundedRatio(Excess(first_ended.end_ns, last_started.start_ns), pass_ns);
  scheduling.overlapped = scheduling.overlap >= kLeastOverlap && scheduling.running_threads > kLeastRunningThreads;
  return scheduling;
}

}  // namespace heaphammer
