#include "harness/gate/cases.h"

#include <gmock/gmock.h>

#include <fstream>

#include "harness/gate/comparison.h"
#include "harness/measure/trial_runner.h"
#include "tests/harness/scratch_folder.h"

namespace heaphammer {
namespace {

using testing::ElementsAre;

std::vector<std::string> NamesOf(const std::string& backend, const Sweep& sweep, int cores) {
  std::vector<std::string> names;
  for (const GateCase& one : PlanGate(backend, backend, sweep, cores).cases) names.push_back(one.name);
  return names;
}

TEST(GateCases, ByDefaultIncludeContentionAndMemoryEvenOnOneCore) {
  EXPECT_THAT(NamesOf("tlab", {}, 1),
              ElementsAre("churn with 1 thread", "mixed with 1 thread", "trees with 1 thread", "cache with 1 thread",
                          "churn with 2 threads", "mixed with 2 threads", "cache with a large table"));
  EXPECT_THAT(NamesOf("glibc", {}, 64), testing::IsSupersetOf({"churn with 4 threads", "server with 4 threads"}));
}

TEST(GateCases, AChosenWorkloadIsContendedUnlessTheThreadsAreChosenToo) {
  Sweep sweep;
  sweep.workloads = {"trees"};
  EXPECT_THAT(NamesOf("tlab", sweep, 4), ElementsAre("trees with 1 thread", "trees with 3 threads"));
  sweep.threads = {1};
  EXPECT_THAT(NamesOf("tlab", sweep, 4), ElementsAre("trees with 1 thread"));
}

TEST(GateCases, TheUsersSizesAreKept) {
  Sweep sweep;
  sweep.parameters["depth"] = {9};
  sweep.heaps = {{.bytes = 64 * kMiB}};
  sweep.ops["churn"] = {1234};
  GatePlan plan = PlanGate("glibc", "tlab", sweep, 2);
  SizeCases(plan, [](const TrialSpec& spec) { return Trial{.spec = spec, .measured = Measurement{.seconds = 1}}; });
  for (const GateCase& one : plan.cases) {
    if (!one.timed) continue;
    const Job& job = one.test.job;
    EXPECT_EQ(one.test.heap_bytes, 64 * kMiB);
    EXPECT_TRUE(one.test.flags.empty());
    EXPECT_EQ(job.ops == 1234, job.workload == "churn");
    EXPECT_TRUE(job.workload != "trees" || job.parameters.at("depth") == 9);
  }
}

TEST(GateCases, AFixedCostAsLongAsATrialDoesNotShrinkTheWorkToNothing) {
  constexpr double kOpsPerSecond = 300e6;
  GatePlan plan = PlanGate("glibc", "glibc", {}, 2);
  SizeCases(plan, [](const TrialSpec& spec) {
    return Trial{.spec = spec,
                 .measured = Measurement{.seconds = 0.011 + static_cast<double>(spec.test.job.ops) / kOpsPerSecond}};
  });
  for (const GateCase& one : plan.cases) {
    if (one.scaled) EXPECT_GT(static_cast<double>(one.test.job.ops) / kOpsPerSecond, 0.002) << one.name;
  }
}

// The pilots are told that base is very slow, which leaves the fewest operations.
TEST(GateCases, ADefaultCaseCollectsTheOldGenerationHoweverSlowBaseIs) {
  for (const char* backend : {"tlab", "lab-freelist"}) {
    GatePlan plan = PlanGate(backend, backend, {}, 2);
    std::erase_if(plan.cases, [](const GateCase& one) { return !one.collects_fully; });
    ASSERT_EQ(plan.cases.size(), 1U);
    TrialRunner runner(plan.AsSweep().Round(0), std::chrono::minutes(1));
    SizeCases(plan, [&](const TrialSpec& spec) {
      Trial trial = runner.Run(spec);
      trial.measured.value().seconds = 100;
      return trial;
    });
    const Measurement measured = runner.Run({plan.cases.front().test, plan.head}).measured.value();
    EXPECT_GE(measured.collections.full, 2U) << backend;
    EXPECT_GT(measured.collections.minor, measured.collections.full) << backend;
  }
}

// A plugin with one free list for each size, which pads its blocks by PAD percent.
constexpr const char* kPaddingPlugin = R"(
#include <stddef.h>
#include <string.h>
static char *top, *end;
static void* lists[64];
void* hh_create(void* base, size_t bytes) {
  top = base, end = top + bytes;
  return memset(lists, 0, sizeof lists);
}
void* hh_allocate(void* thread, size_t bytes) {
  void** block = bytes < 512 ? lists[bytes / 8] : NULL;
  if (block != NULL) return lists[bytes / 8] = *block, block;
  bytes = (bytes + bytes * PAD / 100 + 4) / 8 * 8;
  return bytes <= (size_t)(end - top) ? (top += bytes) - bytes : NULL;
}
void hh_release(void* thread, void* block, size_t bytes) {
  if (bytes < 512) *(void**)block = lists[bytes / 8], lists[bytes / 8] = block;
}
)";

TEST(GateCases, APluginThatPadsItsBlocksBy30PercentShowsInTheFootprint) {
  const ScratchFolder scratch;
  const std::string base = scratch.path() / "base.c";
  const std::string head = scratch.path() / "head.c";
  std::ofstream(base) << "#define PAD 0" << kPaddingPlugin;
  std::ofstream(head) << "#define PAD 30" << kPaddingPlugin;
  for (const Reclaim reclaim : {Reclaim::kFree, Reclaim::kGc}) {
    Sweep sweep;
    sweep.regimes = {reclaim};
    const GatePlan plan = PlanGate(base, head, sweep, 2);
    const GateCase& footprint = plan.cases.back();
    TrialRunner runner(plan.AsSweep().Round(0), std::chrono::minutes(1));
    Comparison comparison(footprint, {}, plan.cases.size());
    comparison.Add(runner.Run({footprint.test, plan.base}), runner.Run({footprint.test, plan.head}));
    const Quantity quantity = reclaim == Reclaim::kGc ? Quantity::kEdenBytes : Quantity::kPeakMemory;
    const RatioInterval reading = comparison.IntervalOf(quantity).value();
    EXPECT_GT(reading.ratio, 1.2) << NameOf(reclaim);
    EXPECT_DOUBLE_EQ(reading.limit, 1.1);
  }
}

}  // namespace
}  // namespace heaphammer
