#include "harness/measure/trial_runner.h"

#include <gmock/gmock.h>

#include "allocators/backends/catalog.h"
#include "harness/measure/contenders.h"
#include "harness/measure/heap_setup.h"
#include "tests/workloads/small_jobs.h"

namespace heaphammer {
namespace {

using std::chrono_literals::operator""ms;

// The "plain" child is the one of this build, so in a sanitized build these trials run under the sanitizer.
Trial RunAlone(const TrialSpec& spec, std::chrono::milliseconds timeout = 120'000ms) {
  return TrialRunner({&spec, 1}, timeout).Run(spec);
}

TrialSpec SmallTrial(std::string_view workload, const Contender& contender) {
  Job job = SmallJob(workload, 9'000, 3);
  job.seed = 7;
  return {{job, 8 * kMiB, {"-Xmn256k"}}, contender};
}

Trial JudgeShell(const std::string& script) { return JudgeChild({}, RunProcess({{"sh", "-c", script}}), ""); }

TEST(TrialRunner, EveryBuiltInBackendRunsTheReferenceWorkloadsInEachOfItsRegimes) {
  for (const BackendInfo& backend : BuiltInBackends()) {
    for (const Reclaim reclaim : RegimesOf(backend.name)) {
      for (const std::string_view workload : {"churn", "mixed", "trees", "cache"}) {
        const Trial trial = RunAlone(SmallTrial(workload, {std::string(backend.name), reclaim}));
        ASSERT_TRUE(trial.ok()) << FormatTrial(trial);
        EXPECT_EQ(trial.measured->collections.minor > 0, reclaim == Reclaim::kGc) << FormatTrial(trial);
      }
    }
  }
}

TEST(TrialRunner, EveryWorkloadRunsInEachRegimeThatItSuits) {
  for (const WorkloadInfo& workload : Workloads()) {
    for (const Reclaim reclaim : RegimesOf("lab-freelist")) {
      const Trial trial = RunAlone(SmallTrial(workload.name, {"lab-freelist", reclaim}));
      const bool suits =
          workload.name == "sync" ? reclaim == Reclaim::kGc : workload.name != "graph" || reclaim != Reclaim::kFree;
      ASSERT_EQ(NameOf(trial.status), suits ? "ok" : "unsupported") << FormatTrial(trial);
      if (suits && reclaim == Reclaim::kCount) EXPECT_EQ(*trial.measured->leaked_bytes > 0, workload.name == "graph");
    }
  }
}

TEST(TrialRunner, VariantsReachTheChildAndComeBackRecorded) {
  const Contender handles = {
      .backend = "tlab", .access = Access::kHandle, .general_model = true, .policy = Policy::kTextbook};
  const HeapOptions options = HeapOptionsFor({.job = {}, .heap_bytes = 8 * kMiB}, handles);
  EXPECT_TRUE(options.access == Access::kHandle && options.policy == Policy::kTextbook && options.force_general_model);
  for (const Contender& contender :
       {handles, {.backend = "lab-freelist", .reclaim = Reclaim::kFree, .calls = Calls::kPointer}}) {
    const Trial trial = RunAlone(SmallTrial("cache", contender));
    EXPECT_TRUE(trial.ok()) << FormatTrial(trial);
    EXPECT_EQ(trial.spec.contender, contender);
  }
}

TEST(TrialRunner, CountersCoverTheTimedPassAlone) {
  TrialSpec spec = SmallTrial("mixed", {"cas-bump"});
  spec.test.job.threads = 1;
  spec.test.flags = {"-Xmn4m"};
  const Measurement measured = *RunAlone(spec).measured;
  EXPECT_EQ(measured.collections.minor + measured.collections.full, 0U);
  EXPECT_EQ(measured.contention->cas_attempts, spec.test.job.ops + 1);  // One more for the window.
}

TEST(TrialRunner, AHeapTooSmallIsOutOfMemoryInBothRegimes) {
  for (const Reclaim reclaim : {Reclaim::kGc, Reclaim::kFree}) {
    TrialSpec spec = SmallTrial("trees", {"lab-freelist", reclaim});
    spec.test.job.parameters["depth"] = 20;
    spec.test.heap_bytes = 2 * kMiB;
    EXPECT_EQ(NameOf(RunAlone(spec).status), "out-of-memory");
  }
}

TEST(TrialRunner, AnEndlessTrialTimesOut) {
  TrialSpec spec = SmallTrial("churn", {"tlab"});
  spec.test.job.ops = std::uint64_t{1} << 50;
  EXPECT_EQ(RunAlone(spec, 50ms).status, TrialStatus::kTimeout);
}

TEST(TrialRunner, PairingsThatCannotRunAreUnsupported) {
  EXPECT_EQ(RunAlone(SmallTrial("churn", {"tlab", Reclaim::kFree})).status, TrialStatus::kUnsupported);
  EXPECT_EQ(RunAlone(SmallTrial("churn", {"jemalloc", Reclaim::kGc})).status, TrialStatus::kUnsupported);
  EXPECT_TRUE(WhyUnsupported({"jemalloc", Reclaim::kFree}, Flavour::kAddress));
}

TEST(JudgeChild, NamesHowAChildDied) {
  const Trial crashed = JudgeShell("echo oops >&2; kill -SEGV $$");
  EXPECT_EQ(crashed.status, TrialStatus::kCrash);
  EXPECT_EQ(crashed.detail, "Segmentation fault: oops");
  EXPECT_EQ(crashed.log, "oops\n");
  EXPECT_EQ(JudgeShell("exit 0").status, TrialStatus::kCrash);
  const Trial raced = JudgeShell("printf 'WARNING\\nSUMMARY: ThreadSanitizer: data race\\nmore' >&2; exit 66");
  EXPECT_EQ(raced.status, TrialStatus::kSanitizer);
  EXPECT_EQ(raced.detail, "ThreadSanitizer: data race");
}

TEST(JudgeChild, WhatTheMachineEndsIsNoCrash) {
  for (const char* signal : {"KILL", "XCPU", "XFSZ"}) {
    EXPECT_EQ(JudgeShell(std::string("ulimit -c 0; kill -") + signal + " $$").status, TrialStatus::kMachineFault)
        << signal;
  }
  EXPECT_EQ(JudgeChild({}, RunProcess({{"/absent/program"}}), "").status, TrialStatus::kMachineFault);
}

TEST(ExcuseIfLimited, ExcusesOnlyWhatALimitOnMemoryMayHaveCaused) {
  const auto judged = [](TrialStatus status, const char* log, bool is_malloc, const char* limit) {
    Trial trial = {{}, status, "", log};
    ExcuseIfLimited(trial, is_malloc, {limit});
    return NameOf(trial.status);
  };
  EXPECT_EQ(judged(TrialStatus::kOutOfMemory, "", true, "ulimit -v 9"), "machine-fault");
  EXPECT_EQ(judged(TrialStatus::kCrash, "what(): std::bad_alloc", false, "ulimit -v 9"), "machine-fault");
  EXPECT_EQ(judged(TrialStatus::kOutOfMemory, "", true, ""), "out-of-memory");
  EXPECT_EQ(judged(TrialStatus::kCrash, "", false, "ulimit -v 9"), "crash");
  EXPECT_EQ(judged(TrialStatus::kWrongResult, "", true, "ulimit -v 9"), "wrong-result");
}

TEST(JudgeChild, ATrialServedByAnotherMallocDoesNotCount) {
  ProcessResult child;
  child.exit_code = 0;
  child.output = FormatTrial({.spec = {}, .measured = Measurement{.malloc_library = "libc.so.6"}});
  EXPECT_TRUE(JudgeChild({}, child, "libc.so.6").ok());
  EXPECT_EQ(JudgeChild({}, child, "libjemalloc.so.2").detail, "malloc came from libc.so.6, not libjemalloc.so.2");
}

TEST(JudgeChecksum, AnotherChecksumFailsTheTrial) {
  Trial trial = {.spec = {}, .measured = Measurement{.checksum = 5}};
  JudgeChecksum(trial, 5);
  EXPECT_TRUE(trial.ok());
  JudgeChecksum(trial, 6);
  EXPECT_EQ(trial.status, TrialStatus::kWrongResult);
}

}  // namespace
}  // namespace heaphammer
