#include "harness/measure/hotspot.h"

#include <gtest/gtest.h>

#include "harness/measure/contenders.h"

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

TEST(HotSpot, RunsOnlyTheReferenceWorkloads) {
  TrialSpec spec = kOnJvm;
  EXPECT_FALSE(WhyUnsupported(spec));
  spec.test.job.workload = "server";
  EXPECT_TRUE(WhyUnsupported(spec));
}

}  // namespace
}  // namespace heaphammer
