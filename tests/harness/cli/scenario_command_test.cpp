// scenario, and scenarios as workloads, through the built command.
#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "harness/scenario/collection_story.h"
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

TEST(CollectionStory, TellsTheChoicesOfAnAdaptiveHeap) {
  Collection collection = {.kind = CollectionKind::kFull, .cause = CollectionCause::kOldGrowth, .pending_bytes = 24};
  collection.live.emplace().young_bytes = collection.after.eden.used_bytes = kKiB;
  collection.kept_young = true;
  EXPECT_THAT(TellCollection(collection, {}),
              testing::AllOf(HasSubstr("forecast that a full one is cheaper"), HasSubstr("kept       1 KiB young"),
                             testing::Not(HasSubstr("promoted"))));
  collection.cause = CollectionCause::kIdle;
  EXPECT_THAT(TellCollection(collection, {}), testing::StartsWith("the heap was idle"));
}

TEST_F(ScenarioCommandTest, SaysWhenItsOutputDependsOnTiming) {
  std::ofstream(scratch_.path() / "a.heap") << "a = new Object; s = soft new Object\n"
                                               "lock a; gc minor; wait a, 2; gc minor; wait a, 20; gc full";
  const auto mentions_timing = testing::AnyOf(HasSubstr("may vary"), HasSubstr("may differ"));
  EXPECT_THAT(Heaphammer("scenario a.heap").output,
              testing::AllOf(HasSubstr("2 minor and 1 full"), testing::Not(mentions_timing)));
  EXPECT_THAT(Heaphammer("scenario a.heap -XX:ParallelGCThreads=2").output, HasSubstr("collector threads race"));
  EXPECT_THAT(Heaphammer("scenario a.heap -XX:SoftRefLRUPolicyMSPerMB=0").output, HasSubstr("expire by the clock"));
}

TEST_F(ScenarioCommandTest, StepsGiveThePointerBeforeAndAfter) {
  Copy("examples/scenarios/tlab_or_cas.heap");
  Copy("examples/scenarios/bump_or_free_list.heap");
  EXPECT_THAT(Heaphammer("scenario tlab_or_cas.heap --steps").output,
              testing::AllOf(HasSubstr("by CAS: the shared top Eden+65568 -> Eden+131136"),
                             HasSubstr("in the TLAB: its top Eden+32000 -> Eden+32032"),
                             HasSubstr("line 7: new long[], on thread second: 998 more")));
  EXPECT_THAT(Heaphammer("scenario bump_or_free_list.heap --steps --backend free-list").output,
              HasSubstr("8192 B -> 6144 B: its start old+4096 -> old+6144"));
  const nlohmann::json json =
      nlohmann::json::parse(Heaphammer("scenario tlab_or_cas.heap --steps --json -XX:-UseTLAB").output);
  EXPECT_EQ(json["steps"].back()["source"], "shared_top");
  EXPECT_EQ(json["steps"].back()["pointer_before"], 64000);
  EXPECT_EQ(json["steps"].back()["pointer_after"], 64032);
  EXPECT_EQ(json["counters"]["cas"], 2001);
  EXPECT_EQ(Heaphammer("scenario tlab_or_cas.heap --steps --reclaim count").exit_code, 2);
}

TEST_F(ScenarioCommandTest, AdviceListsWhatHelpedAndItsRunsWriteNoLog) {
  std::ofstream(scratch_.path() / "a.heap") << "repeat 3 { gc full }";
  const std::string output = Heaphammer("scenario a.heap -verbose:gc").output;
  EXPECT_THAT(output, testing::ContainsRegex(
                          "fewer full collections:\n +-XX:\\+DisableExplicitGC +full 3 -> 0, minor 0 -> 0\n$"));
  EXPECT_THAT(output, HasSubstr("[Full GC (System.gc())"));
  EXPECT_LT(output.rfind("[Full GC"), output.find("Collections:"));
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

TEST_F(ScenarioCommandTest, RunTakesTheFlagsThatDoNotStartWithX) {
  std::ofstream(scratch_.path() / "a.heap") << "gc minor";
  EXPECT_THAT(Heaphammer("run --workload a.heap --backend tlab --ops 1 --repeats 1 -server -verbose:gc").errors,
              HasSubstr("[GC (System.gc())"));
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
