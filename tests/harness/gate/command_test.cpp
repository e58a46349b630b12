#include "tests/harness/cli/command_test.h"

#include <gmock/gmock.h>
#include <sched.h>

#include "harness/gate/gate.h"
#include "harness/measure/machine.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

class GateCommandTest : public CommandTest {};

TEST_F(GateCommandTest, EachOutcomeHasItsStatusAndIsAppendedToTheSummary) {
  const std::string cases = " --workload churn --threads 1 --ops 100k --summary summary.md";
  const ProcessResult faster = Heaphammer("gate --base locked-bump --head tlab --max-slowdown 500%" + cases);
  // Other tests may be starving this one.
  EXPECT_EQ(faster.exit_code, faster.output.find("kept waiting for a core") == std::string::npos ? 0 : 3);
  EXPECT_EQ(Heaphammer("gate --base tlab --head tlab --budget 1ms" + cases).exit_code, 3);
  EXPECT_EQ(Heaphammer("gate --base glibc --head tlab --heap 2m --set slots=1m" + cases).exit_code, 1);
  const std::string summary = ReadWholeFile(scratch_.path() / "summary.md");
  EXPECT_THAT(summary, testing::StartsWith(faster.output));
  EXPECT_THAT(summary, testing::ContainsRegex("time ran out.*Gate: regression.*out-of-memory"));
}

TEST_F(GateCommandTest, MaxGrowthSetsTheAllowanceOfMemory) {
  const ProcessResult result = Heaphammer(
      "gate --base glibc --head tlab --workload mixed --threads 1 --ops 300k --max-slowdown 1000% --max-growth 20%");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.output, HasSubstr("Head takes over 20% more memory"));
}

TEST_F(GateCommandTest, OnOneCoreItNeverPasses) {
  const ProcessResult result =
      RunProcess({{"taskset", "-c", std::to_string(sched_getcpu()), Program(), "gate", "--base", "tlab", "--head",
                   "tlab", "--workload", "churn", "--ops", "1m", "--max-slowdown", "1000%", "--max-growth", "1000%"}});
  EXPECT_EQ(result.exit_code, 3) << result.output;
  EXPECT_THAT(result.output, HasSubstr("contention is not judged"));
}

TEST(Allowance, IsAPercentage) {
  EXPECT_DOUBLE_EQ(ParseAllowance(" 2.5 % ", "--max-growth"), 0.025);
  for (const char* text : {"5", "0.05", "", "%", "-5%", "0%", "nan%", "5,5%"}) {
    EXPECT_THAT([&] { ParseAllowance(text, "--max-growth"); },
                testing::ThrowsMessage<std::invalid_argument>(testing::StartsWith("--max-growth: ")))
        << text;
  }
}

}  // namespace
}  // namespace heaphammer
