// scenario, and scenarios as workloads, through the built command.
#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/harness/cli/command_test.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

class ScenarioCommandTest : public CommandTest {
 protected:
  void Copy(const std::string& source) const {
    std::filesystem::copy(std::filesystem::path(HEAPHAMMER_SOURCE_DIR) / source, scratch_.path());
  }

  std::string Told(const std::string& measured, const std::string& options = "") const {
    return Heaphammer("scenario " HEAPHAMMER_SOURCE_DIR "/tests/hotspot/scenarios/" + measured + ".heap " + options)
        .output;
  }
};

TEST_F(ScenarioCommandTest, JsonIsTheMeasuredObjectEvenWithLogsOn) {
  Copy("tests/hotspot/scenarios/soft_before_oom.heap");
  Copy("tests/hotspot/scenarios/soft_before_oom.json");
  const ProcessResult result =
      Heaphammer("scenario -server -XX:+PrintGCDetails soft_before_oom.heap -XX:-UseTLAB --json");
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_EQ(nlohmann::json::parse(result.output),
            nlohmann::json::parse(std::ifstream(scratch_.path() / "soft_before_oom.json")));
  EXPECT_THAT(result.errors, HasSubstr("[GC (Allocation Failure)"));
}

TEST_F(ScenarioCommandTest, TellsTheRuleBehindEachCollectionWithItsNumbers) {
  EXPECT_THAT(Told("dynamic_age_cumulative"),
              testing::AllOf(HasSubstr("threshold  15 -> 3: ages 1 to 3 hold 6 MiB, above the target of 5 MiB"),
                             HasSubstr("promoted   2 MiB had reached the age threshold, 3"),
                             HasSubstr("Collections: 5 minor and 0 full")));
  EXPECT_THAT(
      Told("promotion_failure"),
      testing::AllOf(HasSubstr("line 9: minor collection: Eden had no room for 40 MiB"),
                     HasSubstr("holds by the average: old has 30 MiB free"),
                     HasSubstr("line 9: full collection: promotion failed"), HasSubstr("70 MiB -> 51 MiB of 100 MiB")));
  EXPECT_THAT(Told("guarantee_fails"), HasSubstr("refused: old has 40 MiB free"));
  EXPECT_THAT(Told("out_of_memory"),
              testing::AllOf(HasSubstr("the last ditch"), HasSubstr("line 10: OutOfMemoryError")));
}

TEST_F(ScenarioCommandTest, TheTextbookPolicyPretenuresAMebibyte) {
  std::ofstream(scratch_.path() / "a.heap") << "a = new byte[1m]\nprobe a";
  EXPECT_THAT(Heaphammer("scenario a.heap").output, HasSubstr("a is young"));
  EXPECT_THAT(Heaphammer("scenario a.heap --policy Textbook").output, HasSubstr("a is old"));
}

TEST_F(ScenarioCommandTest, CountingReportsTheLeak) {
  Copy("examples/scenarios/cycle.heap");
  EXPECT_THAT(Heaphammer("scenario cycle.heap --reclaim count").output,
              HasSubstr("cycles still hold 3 objects (10 MiB)"));
  EXPECT_EQ(Heaphammer("scenario cycle.heap --reclaim count --backend tlab").exit_code, 2);
}

TEST_F(ScenarioCommandTest, AMistakeIsOneLineAndStatusTwo) {
  std::ofstream(scratch_.path() / "a.heap") << "xs = new int[1]\n\nxs[1] = 0";
  const ProcessResult result = Heaphammer("scenario a.heap --json");
  EXPECT_EQ(result.exit_code, 2);
  EXPECT_EQ(result.output, "");
  EXPECT_EQ(result.errors, "heaphammer: a.heap:3: index 1 is out of bounds: 'xs' has length 1\n");
  EXPECT_THAT(Heaphammer("scenario a.heap -XX:+UseG1GC").errors, HasSubstr("UseG1GC"));
}

TEST_F(ScenarioCommandTest, RunsAsAWorkloadOnTheHeapAndUnderCounting) {
  std::ofstream(scratch_.path() / "Load.heap") << "repeat 1000 { a = new Object[100]; a[0] = a }\nprint 4";
  const ProcessResult result =
      Heaphammer("run --workload Load.heap --backend tlab,glibc --threads 2 --ops 10 --repeats 1 --json");
  EXPECT_EQ(result.exit_code, 0) << result.errors;
  EXPECT_THAT(result.output,
              testing::AllOf(HasSubstr("\"checksum\":\"100\""), HasSubstr("\"status\":\"unsupported\"")));
  EXPECT_THAT(Heaphammer("run --workload Load.heap --backend glibc --reclaim count --ops 10 --repeats 1 --json").output,
              testing::AllOf(HasSubstr("\"checksum\":\"50\""), HasSubstr("\"leaked_bytes\":8160000")));
}

}  // namespace
}  // namespace heaphammer
