// The arithmetic of each metric, on inputs whose answers are known.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <thread>

#include "allocators/backends/lock_free_pool.h"
#include "allocators/platform/reservation.h"
#include "harness/measure/child/histogram.h"
#include "harness/measure/child/holes.h"
#include "harness/measure/child/passes.h"
#include "harness/measure/child/pauses.h"
#include "harness/measure/child/probe.h"
#include "harness/measure/child/scheduling.h"

namespace heaphammer {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

constexpr std::uint64_t kMillisecondNs = 1'000'000;

TEST(LatencyHistogram, FindsEachPercentileOfAKnownTail) {
  LatencyHistogram histogram;
  for (const auto& [value, times] : {std::pair{10, 5000}, {20, 4000}, {30, 900}, {40, 90}, {50, 9}, {123'456'789, 1}}) {
    for (int time = 0; time < times; ++time) histogram.Add(value);
  }
  EXPECT_THAT(*histogram.Summary(), FieldsAre(10, 30, 40, 123'456'789, 123'617'839, 20, 50, 10'000));
  EXPECT_EQ(LatencyHistogram().Summary(), std::nullopt);
}

RC_GTEST_PROP(LatencyHistogram, NeverReadsLowNorOnePercentHigh, (std::vector<std::uint64_t> samples)) {
  RC_PRE(!samples.empty());
  std::array<LatencyHistogram, 2> halves;
  for (std::size_t at = 0; at < samples.size(); ++at) halves[at % 2].Add(samples[at] >>= at % 64);
  const Percentiles binned = *(halves[0] += halves[1]).Summary();
  const Percentiles exact = *PercentilesOf(samples);
  RC_ASSERT(binned.max == exact.max && binned.total == exact.total);
  for (const auto& [read, truth] : {std::pair{binned.p50, exact.p50}, {*binned.p90, *exact.p90}}) {
    RC_ASSERT(read >= truth);
    RC_ASSERT(read - truth <= truth / 128);
  }
}

TEST(LatencyInstrument, SortsCallsByWhatHappenedInThem) {
  std::uint64_t refills = 0;
  std::uint64_t pauses = 0;
  const auto instrument = MakeLatencyInstrument(0);
  Probe& probe = instrument->Attach({.refills = [&] { return refills; }, .pauses = [&] { return pauses; }});
  for (int call = 1; call <= 1000; ++call) {
    ++pauses;  // One between calls is no call's.
    probe.BeforeAllocation();
    if (call % 10 == 0) ++refills;
    if (call % 500 == 0) {
      ++pauses;
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    probe.AfterAllocation();
  }
  Measurement measured;
  instrument->Report(measured);
  EXPECT_EQ(measured.latency_ns->count, 1000U);
  EXPECT_EQ(measured.latency->fast_ns->count, 900U);
  EXPECT_EQ(measured.latency->refill_ns->count, 98U);
  EXPECT_EQ(measured.latency->collection_ns->count, 2U);
  EXPECT_GE(measured.latency->collection_ns->p50, 2 * kMillisecondNs);
  EXPECT_GE(measured.latency_ns->p999, 2 * kMillisecondNs);
  EXPECT_FALSE(measured.latency->release_ns || measured.latency->service_ns || measured.latency->achieved_rate);
}

TEST(LatencyInstrument, AnOpenLoopChargesAStallToAllThatFellDueInIt) {
  const auto instrument = MakeLatencyInstrument(100'000);
  Probe& probe = instrument->Attach({});
  // They are due within 10 ms, and the first takes 40.
  for (int call = 0; call < 1000; ++call) {
    probe.BeforeAllocation();
    if (call == 0) std::this_thread::sleep_for(std::chrono::milliseconds(40));
    probe.AfterAllocation();
  }
  Measurement measured;
  instrument->Report(measured);
  EXPECT_GE(measured.latency_ns->p50, 34 * kMillisecondNs);
  EXPECT_LT(measured.latency->service_ns->p50, measured.latency_ns->p50 / 10);
  EXPECT_LE(measured.latency->achieved_rate, 25'000U);
  EXPECT_FALSE(measured.latency->fast_ns);
}

TEST(LatencyInstrument, AnOpenLoopWaitsForEachTurnAndPollsMeanwhile) {
  int polls = 0;
  const auto instrument = MakeLatencyInstrument(100);
  Probe& probe = instrument->Attach({.poll = [&] { ++polls; }});
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < 4; ++call) {
    probe.BeforeAllocation();
    probe.AfterAllocation();
  }
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(30));
  EXPECT_GT(polls, 0);
}

TEST(Pauses, AWaitOnTheBenchCountsAsAPause) {
  const std::vector<Pause> pauses = {{.duration_ns = 20, .throttle_ns = 900},
                                     {.start_ns = 50, .duration_ns = 30, .throttle_ns = 10}};
  Measurement measured = {.seconds = 0.001};
  ReportPauses(pauses, measured);
  EXPECT_EQ(measured.pause_ns->max, 900U);
  EXPECT_EQ(measured.pause_ns->total, 930U);
}

TEST(Utilisation, TwoPausesCloseTogetherCountAsOneInAWindowThatHoldsBoth) {
  const std::vector<Pause> pauses = {{10 * kMillisecondNs, 300, kMillisecondNs},
                                     {12 * kMillisecondNs, 700, 2 * kMillisecondNs}};
  Measurement measured = {.seconds = 0.064};
  ReportPauses(pauses, measured);
  EXPECT_THAT(measured.utilisation->window_us, ElementsAre(100, 200, 500, 1000, 2000, 5000, 10'000, 20'000, 50'000));
  EXPECT_THAT(measured.utilisation->minimum_permille, ElementsAre(0, 0, 0, 0, 0, 400, 700, 850, 940));
  std::vector<std::uint64_t> slices(64, 1000);
  slices[10] = slices[12] = slices[13] = 0;
  EXPECT_EQ(measured.utilisation->over_time_permille, slices);
  EXPECT_EQ(measured.pause_ns->total, 3 * kMillisecondNs);
  EXPECT_EQ(measured.safepoint_ns->p50, 300U);
  EXPECT_EQ(measured.safepoint_ns->max, 700U);
}

RC_GTEST_PROP(Utilisation, IsTheWorstOfEveryWindow, (const std::vector<bool>& paused)) {
  constexpr std::uint64_t kTickNs = 100'000;
  std::vector<Pause> pauses;
  for (std::size_t tick = 0; tick < paused.size(); ++tick) {
    if (paused[tick]) pauses.push_back({tick * kTickNs, 0, kTickNs});
  }
  const Utilisation found = UtilisationOf(pauses, 0, paused.size() * kTickNs);
  for (std::size_t at = 0; at < found.window_us.size(); ++at) {
    const auto ticks = static_cast<std::ptrdiff_t>(found.window_us[at] * 1000 / kTickNs);
    std::ptrdiff_t least = ticks;
    for (auto from = paused.begin(); paused.end() - from >= ticks; ++from) {
      least = std::min(least, std::count(from, from + ticks, false));
    }
    RC_ASSERT(found.minimum_permille[at] == static_cast<std::uint64_t>(least * 1000 / ticks));
  }
}

TEST(Scheduling, TellsThreadsThatRanTogetherFromThoseThatTookTurns) {
  const std::vector<ThreadRun> together = {{0, 1000, {50, 1, 2}, {1050, 4, 3}}, {0, 800, {}, {800, 2, 5}}};
  EXPECT_THAT(SchedulingOf(together, 2), FieldsAre(5, 6, 1.8, 0.8, 0.8, std::nullopt, false, true));
  const std::vector<ThreadRun> sliced = {{0, 1000, {}, {500}}, {0, 1000, {}, {500}}};
  EXPECT_THAT(SchedulingOf(sliced, 1), FieldsAre(0, 0, 1.0, 1.0, 1.0, std::nullopt, true, false));
  const std::vector<ThreadRun> staggered = {{0, 600, {}, {600}}, {400, 1000, {}, {600}}};
  EXPECT_THAT(SchedulingOf(staggered, 2), FieldsAre(0, 0, 1.2, 0.2, 1.0, std::nullopt, false, false));
  EXPECT_THAT(SchedulingOf({together.data(), 1}, 1),
              FieldsAre(3, 1, 1.0, 1.0, std::nullopt, std::nullopt, false, true));
}

TEST(Scheduling, EachSleepIsAVoluntarySwitch) {
  Job job = DefaultJob(FindWorkload("churn"));
  const Measurement measured = TimeThreads(job, [](int /*thread*/) {
    for (int nap = 0; nap < 7; ++nap) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return 0;
  });
  EXPECT_GE(measured.scheduling->voluntary_switches, 7U);
  EXPECT_LT(measured.scheduling->running_threads, 0.5);
}

TEST(Holes, AreMergedCountedAndMapped) {
  const Reservation region(128 * kPageBytes, Pages::kSmall);
  std::byte* const begin = region.range().begin;
  LockFreePool pool(region.range(), kPageBytes / 4);
  AllocationStats stats;
  pool.Take(66 * kPageBytes, 66 * kPageBytes, stats);
  const auto give = [&](std::size_t from_quarter, std::size_t to_quarter) {
    pool.Give({begin + from_quarter * kPageBytes / 4, begin + to_quarter * kPageBytes / 4}, stats);
  };
  give(1, 2);
  give(40, 44);
  give(44, 48);    // It touches the one before,
  give(256, 260);  // and these two touch the wilderness.
  give(260, 264);
  const Holes holes = SurveyHoles(pool, begin);
  EXPECT_EQ(holes.extent_bytes, 64 * kPageBytes);
  EXPECT_EQ(holes.hole_bytes, 9 * kKiB);
  EXPECT_EQ(holes.largest_hole_bytes, 8 * kKiB);
  EXPECT_EQ(holes.free_bytes, 64 * kPageBytes + 9 * kKiB);
  EXPECT_EQ(holes.largest_free_bytes, 64 * kPageBytes);
  EXPECT_THAT(holes.count_by_log2, ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1));
  EXPECT_THAT(holes.bytes_by_log2, ElementsAre(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1024, 0, 0, 8192));
  std::vector<std::uint64_t> map(64);
  map[0] = 250;
  map[10] = map[11] = 1000;
  EXPECT_EQ(holes.map_permille, map);
}

TEST(MemoryInstrument, KeepsTheTimelineShortWithoutLosingAPeak) {
  struct : Gauge {
    Reading Read() override { return {.live_bytes = live_bytes}; }
    std::uint64_t live_bytes = 0;
  } gauge;
  const auto instrument = MakeMemoryInstrument(gauge, 1);
  Probe& probe = instrument->Attach({});
  for (std::uint64_t call = 0; call < 100'000; ++call) {
    gauge.wanted = call == 12'345;
    gauge.live_bytes = gauge.wanted ? 7'000'000 : call;
    probe.BeforeAllocation();
    probe.AfterAllocation();
  }
  Measurement measured;
  instrument->Report(measured);
  const Timeline& timeline = measured.memory->timeline;
  ASSERT_THAT(timeline.allocations.size(), testing::AllOf(testing::Ge(32U), testing::Le(64U)));
  EXPECT_EQ(timeline.allocations.back(), 100'000U);
  for (std::size_t at = 1; at + 1 < timeline.allocations.size(); ++at) {
    const bool has_peak = timeline.allocations[at - 1] < 12'345 && 12'345 <= timeline.allocations[at];
    EXPECT_EQ(timeline.live_bytes[at], has_peak ? 7'000'000 : timeline.allocations[at]);
  }
  EXPECT_EQ(measured.fragmentation->peak_live_bytes, 7'000'000U);
  EXPECT_EQ(measured.fragmentation->peak_held_bytes, std::nullopt);
  EXPECT_TRUE(timeline.held_bytes.empty());
}

}  // namespace
}  // namespace heaphammer
