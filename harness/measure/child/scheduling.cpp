#include "harness/measure/child/scheduling.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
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

// The file holds nanoseconds on a core, nanoseconds in a run queue, and a count of time slices; or three zeros if the
// kernel keeps no count. It is read without a stream, whose buffer would come from the malloc under test.
std::optional<std::uint64_t> QueuedNs() {
  const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::array<char, 80> text{};
  const bool was_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  std::array<std::uint64_t, 3> fields{};
  char* next = text.data();
  for (std::uint64_t& field : fields) field = std::strtoull(next, &next, 10);
  return was_read && fields[2] > 0 ? std::optional(fields[1]) : std::nullopt;
}

// A thread that started late was waiting for a core too, before it could read any counter.
std::optional<double> StarvedShare(std::span<const ThreadRun> runs, std::uint64_t pass_start_ns) {
  std::uint64_t waited_ns = 0;
  std::uint64_t all_ns = 0;
  for (const ThreadRun& run : runs) {
    if (!run.before.queued_ns || !run.after.queued_ns) return std::nullopt;
    // The counters are read just outside the clock, so they can hold a wait that the clock did not see.
    const std::uint64_t off_core_ns = Excess(run.end_ns - run.start_ns, run.after.cpu_ns - run.before.cpu_ns);
    waited_ns += run.start_ns - pass_start_ns + std::min(*run.after.queued_ns - *run.before.queued_ns, off_core_ns);
    all_ns += run.end_ns - pass_start_ns;
  }
  return RoundedRatio(waited_ns, all_ns);
}

}  // namespace

ThreadUsage ThreadUsage::Now() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return {used.tv_sec * std::uint64_t{1'000'000'000} + used.tv_nsec, static_cast<std::uint64_t>(usage.ru_nvcsw),
          static_cast<std::uint64_t>(usage.ru_nivcsw), QueuedNs()};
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
  scheduling.starved = StarvedShare(runs, first_started.start_ns);
  if (runs.size() == 1) return scheduling;
  const auto length_ns = [](const ThreadRun& run) { return run.end_ns - run.start_ns; };
  const auto [fastest, slowest] = std::ranges::minmax(runs, {}, length_ns);
  scheduling.fairness = RoundedRatio(length_ns(fastest), length_ns(slowest));
  scheduling.overlap = RoundedRatio(Excess(first_ended.end_ns, last_started.start_ns), pass_ns);
  scheduling.overlapped = scheduling.overlap >= kLeastOverlap && scheduling.running_threads > kLeastRunningThreads;
  return scheduling;
}

}  // namespace heaphammer
