// run, sweep and list, through the built command.
#include <gmock/gmock.h>

#include <fstream>
#include <future>
#include <random>
#include <set>
#include <sstream>
#include <thread>

#include "harness/measure/baselines.h"
#include "harness/measure/machine.h"
#include "harness/measure/trial.h"
#include "harness/support/installation.h"
#include "tests/harness/cli/command_test.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

class SweepCommandsTest : public CommandTest {
 protected:
  static std::vector<Trial> TrialsIn(const std::string& lines) {
    std::vector<Trial> trials;
    std::istringstream stream(lines);
    for (std::string line; std::getline(stream, line);) trials.push_back(ParseTrial(line));
    return trials;
  }

  std::multiset<TrialSpec> SpecsIn(const std::vector<std::string>& folders) const {
    std::multiset<TrialSpec> specs;
    for (const std::string& folder : folders) {
      for (const Trial& trial : TrialsIn(ReadWholeFile(scratch_.path() / folder / "trials.jsonl"))) {
        EXPECT_TRUE(trial.ok()) << trial.detail;
        specs.insert(trial.spec);
      }
    }
    return specs;
  }

  // Whether some process, other than a zombie, works in the test's folder.
  bool AnyProcessIsLeft() const {
    std::error_code gone;
    return std::ranges::any_of(std::filesystem::directory_iterator("/proc"), [&](const auto& entry) {
      return std::filesystem::equivalent(entry.path() / "cwd", scratch_.path(), gone);
    });
  }
};

TEST_F(SweepCommandsTest, EveryInstalledBaselineProvesItselfAndGivesThePublishedChecksum) {
  const ProcessResult result = Heaphammer("run --backend all --workload mixed --ops 1000000 --repeats 1 --json");
  ASSERT_EQ(result.exit_code, 0) << result.output << result.errors;
  EXPECT_THAT(result.output, HasSubstr("libjemalloc.so"));
  for (const Trial& trial : TrialsIn(result.output)) {
    ASSERT_TRUE(trial.ok()) << FormatTrial(trial);
    EXPECT_EQ(trial.measured->checksum, 292667693U);
    if (const Baseline* baseline = FindBaseline(trial.spec.contender.backend); baseline && !baseline->collects) {
      EXPECT_EQ(trial.measured->malloc_library, RequireLibrary(*baseline));
    }
  }
}

TEST_F(SweepCommandsTest, EveryBackendAgreesOnManyThreads) {
  const ProcessResult result =
      Heaphammer("run --backend all --threads 16 --ops 8000 --seed 3 --set slots=100,depth=8 --heap 16m --repeats 1");
  EXPECT_EQ(result.exit_code, 0) << result.output << result.errors;
  EXPECT_EQ(Heaphammer("run --backend tlab --workload mixed --threads 256 --ops 2000 --repeats 1").exit_code, 0);
}

TEST_F(SweepCommandsTest, HeapFlagsReachTheHeap) {
  const auto collections = [&](const std::string& flags) {
    const ProcessResult result = Heaphammer("run --backend tlab --workload churn --ops 1m --repeats 1 --json " + flags);
    return TrialsIn(result.output).at(0).measured->collections.minor;
  };
  // 24 MiB of cells through an Eden of 8 MiB; with 16-byte headers and 8-byte references, 32 MiB.
  EXPECT_EQ(collections("-Xmn10m"), 3U);
  EXPECT_EQ(collections("-XX:-UseCompressedOops -Xmn10m -XX:-UseCompressedClassPointers"), 4U);
}

TEST_F(SweepCommandsTest, AFailedTrialIsARowAndTheRestGoOn) {
  const ProcessResult result = Heaphammer("run --backend tlab,glibc --workload trees --ops 1 --heap 2m --repeats 1");
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.output, testing::ContainsRegex("out-of-memory: a heap of 2m is too small[^\n]*\n  glibc"));
  EXPECT_EQ(Heaphammer("run --backend tlab --reclaim free").exit_code, 3);
}

TEST_F(SweepCommandsTest, BadInputGetsOneLineAndStatusTwo) {
  for (const char* words : {"run --backend nope",
                            "run --workload nope",
                            "run --nope",
                            "run -XX:+Nope",
                            "run --threads 0",
                            "run --threads -1",
                            "run --heap 1k",
                            "run --heap 33g",
                            "run --heap 8m -Xmn8m",
                            "run --set nope=1",
                            "run --reclaim nope",
                            "run --sanitize nope",
                            "run --ops 0",
                            "run --shard 0/2",
                            "report",
                            "report nope",
                            "gate --base tlab",
                            "gate --base tlab --head all",
                            "gate --base tlab --head tlab --max-slowdown 5",
                            "sweep nope",
                            "sweep",
                            "sweep quick --out /dev/null/results"}) {
    const ProcessResult result = Heaphammer(words);
    EXPECT_EQ(result.exit_code, 2) << words;
    EXPECT_THAT(result.errors, testing::MatchesRegex("heaphammer: [^\n]+\n")) << words;
  }
  EXPECT_TRUE(std::filesystem::is_empty(scratch_.path()));
}

TEST_F(SweepCommandsTest, ASweepResumesWhereItStoppedAndEndsWithAReport) {
  std::ofstream(scratch_.path() / "my.toml") << "workloads = 'churn'\nbackends = 'tlab, jemalloc'\nops = 1000\n";
  ASSERT_EQ(Heaphammer("sweep my.toml").exit_code, 0);
  const auto folder = std::filesystem::directory_iterator(scratch_.path() / "heaphammer-results")->path();
  const std::string whole = ReadWholeFile(folder / "trials.jsonl");
  std::filesystem::resize_file(folder / "trials.jsonl", whole.size() / 2 - 100);
  std::filesystem::remove(folder / "report.html");

  EXPECT_THAT(Heaphammer("sweep my.toml").output, HasSubstr("Peak memory: "));
  const std::string resumed = ReadWholeFile(folder / "trials.jsonl");
  EXPECT_TRUE(resumed.starts_with(whole.substr(0, whole.find('\n'))));
  EXPECT_TRUE(std::ranges::equal(TrialsIn(resumed), TrialsIn(whole), {}, &Trial::spec, &Trial::spec));
  EXPECT_THAT(ReadWholeFile(folder / "report.html"), HasSubstr("<p>Peak memory: "));
  EXPECT_EQ(Heaphammer("sweep my.toml --seed 1 --out " + folder.string()).exit_code, 2);
}

TEST_F(SweepCommandsTest, KilledOrShardedItEndsWithTheTrialsOfAnUnbrokenSweep) {
  const std::string sweep =
      "run --workload churn,cache --backend tlab,glibc --ops 50k --set slots=20k --heap 2x,3x --out ";
  ASSERT_EQ(Heaphammer(sweep + "whole --repeats 5").exit_code, 0);
  std::mt19937 random(1);
  for (int kill = 0; kill < 20; ++kill)
    Heaphammer(sweep + "killed --repeats 5", std::chrono::milliseconds(random() % 60));
  EXPECT_THAT(Heaphammer(sweep + "killed --repeats 5").output, HasSubstr("The smallest heap that works"));
  EXPECT_EQ(SpecsIn({"killed"}), SpecsIn({"whole"}));

  for (const char* shard : {"s/1 --shard 1/3", "s/2 --shard 2/3", "s/3 --shard 3/3"}) {
    EXPECT_EQ(Heaphammer(sweep + shard + " --repeats 5").exit_code, 0);
  }
  EXPECT_EQ(SpecsIn({"s/1", "s/2", "s/3"}), SpecsIn({"whole"}));
  EXPECT_THAT(Heaphammer("report s").output, HasSubstr("Geometric means of 4"));
  EXPECT_TRUE(std::filesystem::exists(scratch_.path() / "s/figures/settings-cache-with-1-thread.svg"));
  EXPECT_EQ(Heaphammer("report s --out whole").exit_code, 2);
  std::ofstream(scratch_.path() / "trials.csv") << "mine";
  EXPECT_THAT(Heaphammer("report s --out .").errors, HasSubstr("of unknown origin"));
}

TEST_F(SweepCommandsTest, ReportsAtOnceOnOneFolderAllSucceedAndRemoveOnlyOldFigures) {
  ASSERT_EQ(Heaphammer("run --workload churn --backend tlab,glibc --threads 1,2 --ops 1000 --out r").exit_code, 0);
  const std::filesystem::path figures = scratch_.path() / "r/figures";
  std::filesystem::copy(figures / "ranking.svg", figures / "old.svg");
  std::ofstream(figures / "mine.svg") << "<svg/>";
  std::vector<std::future<ProcessResult>> reports(6);
  for (auto& report : reports) report = std::async(std::launch::async, [&] { return Heaphammer("report r"); });
  for (auto& report : reports) {
    const ProcessResult result = report.get();
    EXPECT_EQ(result.exit_code, 0) << result.errors;
  }
  EXPECT_FALSE(std::filesystem::exists(figures / "old.svg"));
  for (const char* name : {"mine.svg", "ranking.svg", "scaling-churn.svg"})
    EXPECT_TRUE(std::filesystem::exists(figures / name)) << name;
}

TEST_F(SweepCommandsTest, AKilledSweepLeavesNoChild) {
  EXPECT_TRUE(Heaphammer("run --workload churn --backend tlab --ops 900g", std::chrono::milliseconds(500)).timed_out);
  for (int wait = 0; wait < 500 && AnyProcessIsLeft(); ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_FALSE(AnyProcessIsLeft());
}

TEST_F(SweepCommandsTest, UnderASanitizerABackendRunsAndAMallocDoesNot) {
  if (!std::filesystem::exists(LibexecPath("thread/trial"))) GTEST_SKIP() << "needs scripts/build-flavour thread trial";
  const auto trials = TrialsIn(
      Heaphammer("run --sanitize thread --backend tlab,jemalloc --workload churn --ops 9k --repeats 1 --json").output);
  ASSERT_EQ(trials.size(), 2U);
  EXPECT_THAT(trials[0].measured->malloc_library, HasSubstr("thread/trial"));
  EXPECT_EQ(trials[1].status, TrialStatus::kUnsupported);
}

TEST_F(SweepCommandsTest, ListShowsWhatCanBeChosen) {
  const std::string listing = Heaphammer("list").output;
  for (const char* name : {"--set depth=20", "lab-freelist", "jemalloc", "-XmnSIZE", "quick"})
    EXPECT_THAT(listing, HasSubstr(name));
}

}  // namespace
}  // namespace heaphammer
