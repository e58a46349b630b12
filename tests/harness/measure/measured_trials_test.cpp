// Whole trials with --measure, on workloads whose counts are known.
#include <gmock/gmock.h>

#include "allocators/backends/catalog.h"
#include "harness/measure/baselines.h"
#include "harness/measure/contenders.h"
#include "harness/measure/trial_runner.h"
#include "harness/measure/work.h"
#include "tests/workloads/small_jobs.h"

namespace heaphammer {
namespace {

constexpr Measures kEveryMeasure = {.latency = true, .contention = true, .memory = true};
constexpr std::uint64_t kChurnOps = 50'000;
// Two tables, 100 spare cells, and a cell for each operation.
constexpr std::uint64_t kChurnAllocations = 2 + 100 + kChurnOps;
// Under free: 1,124 cells of 16 bytes, and two tables with a length and a pointer for each.
constexpr std::uint64_t kChurnFreeLiveBytes = 1124 * (16 + 8) + 2 * 8;

Trial Attempted(const Case& test, const Contender& contender) {
  const TrialSpec spec = {test, contender};
  Trial trial = TrialRunner({&spec, 1}, std::chrono::minutes(2)).Run(spec);
  EXPECT_EQ(trial.spec, spec);
  EXPECT_EQ(FormatTrial(ParseTrial(FormatTrial(trial))), FormatTrial(trial));
  return trial;
}

Measurement Measured(const Case& test, const Contender& contender) {
  const Trial trial = Attempted(test, contender);
  if (!trial.ok()) throw std::runtime_error(FormatTrial(trial));
  return *trial.measured;
}

Case ChurnCase(const Measures& measures, std::vector<std::string> flags = {"-Xmn256k"}) {
  return {.job = JobOf("churn", kChurnOps), .heap_bytes = 8 * kMiB, .flags = std::move(flags), .measures = measures};
}

std::uint64_t SumOfParts(const Breakdown& bytes) {
  return bytes.payload_bytes + bytes.header_bytes.value_or(0) + bytes.padding_bytes.value_or(0) +
         bytes.dead_bytes.value_or(0) + bytes.idle_bytes.value_or(0) + bytes.unused_bytes.value_or(0);
}

TEST(MeasuredTrials, NothingIsProbedUnlessAskedFor) {
  const Measurement measured = Measured(ChurnCase({}), {"tlab"});
  EXPECT_FALSE(measured.allocations || measured.latency_ns || measured.utilisation || measured.memory);
  EXPECT_FALSE(measured.fragmentation->peak_live_bytes);
  EXPECT_EQ(measured.safepoint_ns->count, measured.collections.minor);
}

TEST(MeasuredTrials, CasBumpTakesOneCasForEachAllocationAndLockedBumpOneLock) {
  const Case test = ChurnCase({.contention = true}, {"-Xmn4m"});
  const Measurement cas = Measured(test, {"cas-bump"});
  EXPECT_EQ(cas.allocations, kChurnAllocations);
  EXPECT_THAT(cas.contention->cas_sites,
              testing::ElementsAre(testing::FieldsAre("shared_top", kChurnAllocations, 0, std::nullopt)));
  const Contention locked = *Measured(test, {"locked-bump"}).contention;
  EXPECT_EQ(locked.locks, kChurnAllocations);
  EXPECT_EQ(locked.shared_operations(), kChurnAllocations);
  EXPECT_EQ(locked.lock_waits, 0U);
}

TEST(MeasuredTrials, EachCollectionOfALoneThreadIsInOneAllocation) {
  const Measurement measured = Measured(ChurnCase({.latency = true}), {"cas-bump"});
  ASSERT_GT(measured.collections.minor, 0U);
  EXPECT_EQ(measured.latency_ns->count, kChurnAllocations);
  EXPECT_EQ(measured.latency->collection_ns->count, measured.collections.minor);
  EXPECT_EQ(measured.latency->fast_ns->count, kChurnAllocations - measured.collections.minor);
  EXPECT_FALSE(measured.latency->refill_ns || measured.latency->release_ns);
}

TEST(MeasuredTrials, EachBufferIsOneRefill) {
  // A lone thread gives each tail back to the shared top, so its objects fill the buffers without a gap.
  Case test = ChurnCase({.latency = true}, {"-Xmn4m", "-XX:TLABSize=4k", "-XX:-ResizeTLAB"});
  test.job.parameters["slots"] = 2;
  const Measurement measured = Measured(test, {"tlab"});
  const std::uint64_t object_bytes = (kChurnOps + 100) * 24 + (16 + 8) + (16 + 400);
  EXPECT_EQ(measured.fragmentation->allocated_bytes, object_bytes);
  EXPECT_EQ(measured.fragmentation->buffer_waste_bytes, 0U);
  EXPECT_EQ(measured.contention->refills, (object_bytes + 4095) / 4096);
  EXPECT_EQ(measured.latency->refill_ns->count, measured.contention->refills);
}

TEST(MeasuredTrials, LiveBytesAreThoseOfTheWorkloadsWindow) {
  const Measurement collected = Measured(ChurnCase({.memory = true}), {"tlab"});
  EXPECT_EQ(collected.fragmentation->peak_live_bytes, 1124 * (24 + 4) + 2 * 16);
  EXPECT_EQ(collected.memory->breakdown->header_bytes, 1124 * 12 + 2 * 16);

  const Measurement freed = Measured(ChurnCase(kEveryMeasure), {"lab-freelist", Reclaim::kFree});
  EXPECT_EQ(freed.fragmentation->peak_live_bytes, kChurnFreeLiveBytes);
  EXPECT_EQ(freed.latency->release_ns->count, kChurnAllocations);
  // The tables, of 8,200 and 808 bytes, are in the classes of 10,240 and 896.
  EXPECT_EQ(freed.memory->breakdown->padding_bytes, (10'240 - 8200) + (896 - 808));
  EXPECT_EQ(freed.memory->breakdown->header_bytes, std::nullopt);
  EXPECT_EQ(Measured(ChurnCase({.memory = true}), {"free-list", Reclaim::kFree}).fragmentation->peak_held_bytes,
            kChurnFreeLiveBytes);
}

TEST(MeasuredTrials, TheBytesOfEveryBuiltInBackendAddUpToTheHeap) {
  std::vector<Contender> contenders = {{.backend = "tlab", .access = Access::kHandle}};
  for (const BackendInfo& backend : BuiltInBackends()) {
    for (const Reclaim reclaim : RegimesOf(backend.name)) contenders.push_back({std::string(backend.name), reclaim});
  }
  for (const Contender& contender : contenders) {
    for (const auto& flags : {std::vector<std::string>{}, {"-Xmn256k"}}) {
      if (!flags.empty() && contender.reclaim != Reclaim::kGc) continue;
      const Case test = {
          .job = SmallJob("cache", 9000, 3), .heap_bytes = 8 * kMiB, .flags = flags, .measures = {.memory = true}};
      const Measurement measured = Measured(test, contender);
      const Fragmentation& peaks = *measured.fragmentation;
      SCOPED_TRACE(FormatTrial({.spec = {test, contender}, .measured = measured}));
      EXPECT_EQ(SumOfParts(*measured.memory->breakdown), test.heap_bytes);
      EXPECT_LE(peaks.peak_live_bytes, peaks.peak_held_bytes);
      EXPECT_LE(peaks.peak_held_bytes, test.heap_bytes);
      EXPECT_EQ(measured.allocations, 3 * (1 + 2 * 9000));
    }
  }
}

TEST(MeasuredTrials, EveryWorkloadRunsUnderTheProbes) {
  for (const WorkloadInfo& workload : Workloads()) {
    Case test = {.job = SmallJob(workload.name, 2000, 3),
                 .heap_bytes = 16 * kMiB,
                 .flags = {"-Xmn256k"},
                 .measures = kEveryMeasure};
    test.measures.rate = 1'000'000;
    for (const Contender& contender : {Contender{"tlab"}, {"lab-freelist", Reclaim::kFree}}) {
      if (WhyUnsupported({test, contender})) continue;
      const Measurement measured = Measured(test, contender);
      EXPECT_EQ(measured.latency_ns->count, measured.latency->service_ns->count) << workload.name;
      EXPECT_GT(measured.fragmentation->peak_live_bytes, 0U) << workload.name;
    }
  }
}

TEST(MeasuredTrials, FullCollectionsAndRunningOutAreExplained) {
  Case test = ChurnCase({}, {"-Xmn256k", "-XX:PretenureSizeThreshold=16"});
  test.heap_bytes = 2 * kMiB;
  test.job.ops = 400'000;
  EXPECT_THAT(Measured(test, {"tlab"}).frequent_full_cause, testing::Optional(testing::HasSubstr("large objects")));
  test.job.parameters["slots"] = 200'000;
  EXPECT_THAT(Attempted(test, {"tlab"}).detail, testing::HasSubstr("was alive when"));
}

#ifndef HEAPHAMMER_CHECKED  // Baselines do not run under a sanitizer.

TEST(MeasuredTrials, JemallocTellsOfItsLocksAndPagesAndNothingElse) {
  const Measurement measured = Measured(ChurnCase(kEveryMeasure), {"jemalloc", Reclaim::kFree});
  EXPECT_EQ(measured.fragmentation->peak_live_bytes, kChurnFreeLiveBytes);
  EXPECT_GT(measured.fragmentation->peak_held_bytes, kChurnFreeLiveBytes);
  EXPECT_EQ(measured.memory->breakdown->padding_bytes, (10'240 - 8200) + (896 - 808));
  EXPECT_FALSE(measured.contention->cas_attempts || measured.memory->holes || measured.fragmentation->free_bytes);
  EXPECT_FALSE(measured.latency->fast_ns || measured.pause_ns || measured.utilisation);
}

TEST(MeasuredTrials, WithoutItsThreadCacheJemallocLocksABinInEachCall) {
  setenv("MALLOC_CONF", "tcache:false", 1);
  const Contention contention = *Measured(ChurnCase({}), {"jemalloc", Reclaim::kFree}).contention;
  unsetenv("MALLOC_CONF");
  ASSERT_EQ(contention.mutexes.at(0).name, "bins");
  // A few more go to new slabs, and to the harness's own calls.
  EXPECT_NEAR(contention.mutexes[0].attempts, 2 * kChurnAllocations, 2000);
  EXPECT_EQ(contention.lock_waits, 0U);
  EXPECT_EQ(contention.refills, 0U);
}

TEST(MeasuredTrials, EveryInstalledBaselineIsProbed) {
  for (const Baseline& baseline : Baselines()) {
    if (!IsInstalled(baseline)) continue;
    const std::string name(baseline.name);
    const Measurement measured = Measured(ChurnCase(kEveryMeasure), {name, RegimesOf(name).front()});
    EXPECT_EQ(measured.latency_ns->count, kChurnAllocations) << name;
    EXPECT_EQ(measured.fragmentation->peak_live_bytes.has_value(), !baseline.collects) << name;
    EXPECT_EQ(measured.contention.has_value(), name == "jemalloc") << name;
  }
}

#endif

}  // namespace
}  // namespace heaphammer
