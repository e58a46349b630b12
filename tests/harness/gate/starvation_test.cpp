#include "harness/gate/starvation.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <thread>
#include <vector>

#include "allocators/platform/clock.h"
#include "harness/measure/child/scheduling.h"

namespace heaphammer {
namespace {

std::optional<double> StarvedOf(const std::vector<ThreadRun>& runs) { return SchedulingOf(runs, 2).starved; }

ThreadRun RunOf(std::uint64_t start_ns, std::uint64_t end_ns, std::uint64_t cpu_ns, std::uint64_t queued_ns) {
  return {start_ns, end_ns, {.queued_ns = 7}, {.cpu_ns = cpu_ns, .queued_ns = 7 + queued_ns}};
}

TEST(Starved, IsTimeInARunQueueAndNotTimeAsleep) {
  EXPECT_EQ(StarvedOf({RunOf(0, 1000, 600, 400)}), 0.4);
  EXPECT_EQ(StarvedOf({RunOf(0, 1000, 600, 0)}), 0);
  EXPECT_EQ(StarvedOf({RunOf(0, 1000, 1000, 0), RunOf(0, 1000, 500, 500)}), 0.25);
}

TEST(Starved, IncludesALateStartAndNoWaitOutsideThePass) {
  EXPECT_EQ(StarvedOf({RunOf(0, 1000, 1000, 0), RunOf(1000, 2000, 1000, 0)}), 0.333);
  EXPECT_EQ(StarvedOf({RunOf(0, 1000, 1000, 5000)}), 0);
}

TEST(Starved, IsAbsentWhereTheKernelDoesNotCount) { EXPECT_EQ(StarvedOf({{0, 1000, {}, {500}}}), std::nullopt); }

// Runs `body` on a thread that, with any that it starts, has one core. Other work can only starve them more.
void OnOneCore(auto body) {
  std::jthread([&] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    body();
  }).join();
}

TEST(Starved, TheKernelCountsTheWaitsOfThreadsThatShareACore) {
  if (!ThreadUsage::Now().queued_ns) GTEST_SKIP() << "this kernel has no schedstat";
  std::vector<ThreadRun> runs(3);
  OnOneCore([&] {
    std::vector<std::jthread> threads;
    threads.reserve(runs.size());
    for (ThreadRun& run : runs) {
      threads.emplace_back([&run] {
        run.before = ThreadUsage::Now();
        run.start_ns = NowNs();
        while (ThreadUsage::Now().cpu_ns < run.before.cpu_ns + 50'000'000) {
        }
        run.end_ns = NowNs();
        run.after = ThreadUsage::Now();
      });
    }
  });
  EXPECT_GT(StarvedOf(runs), 0.4);
}

TEST(Starved, TheProbeSeesThreadsThatShareACore) {
  OnOneCore([] { EXPECT_GT(StarvedShareOfBusyThreads(2), 0.25); });
}

}  // namespace
}  // namespace heaphammer
