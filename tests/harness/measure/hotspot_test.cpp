#include "harness/measure/hotspot.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "allocators/platform/units.h"
#include "harness/measure/contenders.h"
#include "harness/measure/work.h"
#include "tests/workloads/small_jobs.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

const TrialSpec kOnJvm = {.test = {.job = {"churn", {{"slots", 8}}, 2, 100}, .heap_bytes = 1 << 26},
                          .contender = {"hotspot-g1"}};

ProcessResult JvmThat(int exit_code, const std::string& output, const std::string& errors = "") {
  ProcessResult jvm;
  jvm.exit_code = exit_code;
  jvm.output = output;
  jvm.errors = errors;
  return jvm;
}

TEST(HotSpot, TheResultIsTheLastLineAndTheRestIsLog) {
  const Trial trial =
      JudgeJvm(kOnJvm, JvmThat(0, "[0.1s][gc] Pause\n500000000 900000000 18446744073709551615 3 40 1 7 1000 2048\n"));
  ASSERT_TRUE(trial.ok());
  EXPECT_EQ(trial.measured->seconds, 0.5);
  EXPECT_EQ(trial.measured->checksum, UINT64_MAX);
  EXPECT_EQ(trial.measured->collections.minor, 3);
  EXPECT_EQ(trial.measured->collections.full_ns, 7'000'000);
  EXPECT_EQ(trial.measured->peak_rss_bytes, 2 * kMiB);
  EXPECT_EQ(trial.log, "[0.1s][gc] Pause\n");
}

// The first two lines are as OpenJDK 17 writes them, and the others as 25 does.
TEST(HotSpot, PausesAreTheSafepointsOfTheTimedPassWithTheTimeToReachThem) {
  const std::string log =
      "[9900ns] Safepoint \"GenCollectFull\", Time since last: 5 ns, Reaching safepoint: 1 ns, Cleanup: 1 ns, "
      "At safepoint: 8998 ns, Total: 9000 ns\n"
      "[11000ns] Safepoint \"GenCollectForAllocation\", Time since last: 5 ns, Reaching safepoint: 30 ns, Cleanup: 1 "
      "ns, "
      "At safepoint: 269 ns, Total: 300 ns\n"
      "[13000ns] Safepoint \"G1PauseRemark\", Time since last: 5 ns, Reaching safepoint: 20 ns, At safepoint: 670 ns, "
      "Leaving safepoint: 10 ns, Total: 700 ns, Threads: 1 runnable, 11 total\n"
      "[25000ns] Safepoint \"G1PauseCleanup\", Time since last: 5 ns, Reaching safepoint: 90 ns, At safepoint: 4900 "
      "ns, "
      "Leaving safepoint: 10 ns, Total: 5000 ns, Threads: 0 runnable, 11 total\n";
  const Trial trial = JudgeJvm(kOnJvm, JvmThat(0, "5000 9 42 3 40 1 7 10000 2048\n", log));
  ASSERT_TRUE(trial.ok() && trial.measured->pause_ns);
  EXPECT_EQ(trial.measured->pause_ns->max, 700);
  EXPECT_EQ(trial.measured->pause_ns->total, 1000);
  EXPECT_EQ(trial.measured->safepoint_ns->max, 30);
  EXPECT_THAT(FormatTrial(JudgeJvm(kOnJvm, JvmThat(134, "", log))), testing::Not(testing::HasSubstr("Safepoint")));
}

TEST(HotSpot, EachWayOfFailingHasItsStatus) {
  EXPECT_EQ(JudgeJvm(kOnJvm, JvmThat(3, "", "Terminating due to java.lang.OutOfMemoryError")).status,
            TrialStatus::kOutOfMemory);
  EXPECT_EQ(
      JudgeJvm(kOnJvm, JvmThat(1, "", "Unrecognized VM option\nError: Could not create the Java Virtual Machine."))
          .status,
      TrialStatus::kUnsupported);
  EXPECT_EQ(JudgeJvm(kOnJvm, JvmThat(0, "")).status, TrialStatus::kCrash);
}

TEST(HotSpot, LogsAroundTheResultAreNotMisreadWhateverTheyMention) {
  const std::string before = "[0.1s][info][class,load] java.lang.OutOfMemoryError source: shared objects file\n1 2 3\n";
  const std::string after =
      "[0.9s][info][gc,heap,exit] Heap\n1 2 3 4 5 6 7 8 9 10\nCould not reserve it, so tried again\n";
  const Trial trial = JudgeJvm(kOnJvm, JvmThat(0, before + "\n500000000 9 42 3 40 1 7 1000 2048\n" + after,
                                               "Picked up _JAVA_OPTIONS: -XX:+HeapDumpOnOutOfMemoryError\n"));
  ASSERT_TRUE(trial.ok());
  EXPECT_EQ(trial.measured->checksum, 42);
  EXPECT_EQ(trial.log, before + after);
  EXPECT_EQ(JudgeJvm(kOnJvm, JvmThat(134, before)).status, TrialStatus::kCrash);
}

TEST(HotSpot, ARefusalGivesItsReasonAndNotWhatWasPickedUp) {
  EXPECT_EQ(
      JudgeJvm(kOnJvm, JvmThat(1, "",
                               "NOTE: Picked up JDK_JAVA_OPTIONS: \nPicked up JAVA_TOOL_OPTIONS: \n"
                               "Error occurred during initialization of VM\nMultiple garbage collectors selected"))
          .detail,
      "this JVM refuses the options: Multiple garbage collectors selected");
}

// The texts are those of OpenJDK 17 and 25 under prlimit.
TEST(HotSpot, ALimitOfTheMachineIsNotTheCollectorsFault) {
  const std::string at_start = "Error occurred during initialization of VM\n";
  const std::string no_thread = "java.lang.OutOfMemoryError: unable to create native thread: possibly out of memory";
  for (const ProcessResult& jvm :
       {JvmThat(1, "", at_start + "Could not reserve enough space for 8388608KB object heap"),
        JvmThat(1, "", at_start + "Could not allocate compressed class space: 1073741824 bytes"),
        JvmThat(1, "#\n# There is insufficient memory for the Java Runtime Environment to continue.\n"),
        JvmThat(1, "", at_start + no_thread), JvmThat(1, "", no_thread),
        JvmThat(0, "[0.1s][warning][os,thread] Failed to start thread \"GC Thread#1\"\n5 9 42 3 40 1 7 1000 2048\n")}) {
    EXPECT_EQ(JudgeJvm(kOnJvm, jvm).status, TrialStatus::kMachineFault) << jvm.errors << jvm.output;
  }
}

TEST(HotSpot, OptionVariablesDoNotReachARealJvmAndItsLogsDoNotHideTheResult) {
  if (!RunProcess({.arguments = {"javac", "--version"}}).ok()) GTEST_SKIP() << "there is no JDK";
  const std::array variables = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"};
  // Beside G1, this would stop the JVM from starting.
  for (const char* variable : variables) setenv(variable, "-XX:+UseSerialGC", 1);
  TrialSpec spec = kOnJvm;
  spec.test.flags = {"-Xlog:gc*,class+load"};
  const HotSpot& g1 = *FindHotSpot("hotspot-g1");
  const std::string description = DescribeHotSpot(g1);
  const Trial trial = RunOnHotSpot(g1, spec, std::chrono::minutes(2));
  for (const char* variable : variables) unsetenv(variable);
  ASSERT_TRUE(trial.ok()) << trial.detail;
  EXPECT_EQ(trial.measured->checksum, ExpectedChecksum(spec.test.job));
  EXPECT_THAT(trial.log, testing::AllOf(testing::HasSubstr("Using G1"), testing::HasSubstr("OutOfMemoryError")));
  EXPECT_THAT(description, testing::HasSubstr("ignoring _JAVA_OPTIONS"));
}

TEST(HotSpot, EveryJavaTwinGivesTheExpectedChecksumAndItsPauses) {
  if (!RunProcess({.arguments = {"javac", "--version"}}).ok()) GTEST_SKIP() << "there is no JDK";
  for (const WorkloadInfo& workload : Workloads()) {
    if (workload.family == Family::kOther) continue;
    TrialSpec spec = {{SmallJob(workload.name, 30'000, 2), 16 * kMiB, {"-Xmn1m"}}, {"hotspot-serial"}};
    spec.test.job.seed = UINT64_MAX - 1;
    const Trial trial = RunOnHotSpot(*FindHotSpot("hotspot-serial"), spec, std::chrono::minutes(2));
    ASSERT_TRUE(trial.ok()) << FormatTrial(trial);
    const Measurement& measured = *trial.measured;
    EXPECT_EQ(measured.checksum, ExpectedChecksum(spec.test.job)) << workload.name;
    ASSERT_TRUE(measured.pause_ns) << workload.name;
    EXPECT_LT(measured.pause_ns->max, measured.seconds * 1e9) << workload.name;
  }
}

TEST(HotSpot, RunsOnlyWhatIsWrittenInJava) {
  TrialSpec spec = kOnJvm;
  EXPECT_FALSE(WhyUnsupported(spec));
  spec.test.job.workload = "server";
  EXPECT_TRUE(WhyUnsupported(spec));
}

}  // namespace
}  // namespace heaphammer
