#include "harness/measure/hotspot.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "harness/measure/contenders.h"
#include "harness/measure/work.h"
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
      JudgeJvm(kOnJvm, JvmThat(0, "[0.1s][gc] Pause\n500000000 900000000 18446744073709551615 3 40 1 7\n"));
  ASSERT_TRUE(trial.ok());
  EXPECT_EQ(trial.measured->seconds, 0.5);
  EXPECT_EQ(trial.measured->checksum, UINT64_MAX);
  EXPECT_EQ(trial.measured->collections.minor, 3);
  EXPECT_EQ(trial.measured->collections.full_ns, 7'000'000);
  EXPECT_EQ(trial.log, "[0.1s][gc] Pause\n");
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
  const std::string after = "[0.9s][info][gc,heap,exit] Heap\n1 2 3 4 5 6 7 8\nCould not reserve it, so tried again\n";
  const Trial trial = JudgeJvm(kOnJvm, JvmThat(0, before + "\n500000000 9 42 3 40 1 7\n" + after,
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
        JvmThat(0, "[0.1s][warning][os,thread] Failed to start thread \"GC Thread#1\"\n5 9 42 3 40 1 7\n")}) {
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

TEST(HotSpot, RunsOnlyTheReferenceWorkloads) {
  TrialSpec spec = kOnJvm;
  EXPECT_FALSE(WhyUnsupported(spec));
  spec.test.job.workload = "server";
  EXPECT_TRUE(WhyUnsupported(spec));
}

}  // namespace
}  // namespace heaphammer
