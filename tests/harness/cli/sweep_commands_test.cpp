// run, sweep and list, through the built command.
#include <gmock/gmock.h>

#include <fstream>
#include <sstream>

#include "harness/measure/baselines.h"
#include "harness/measure/machine.h"
#include "harness/measure/trial.h"
#include "harness/support/installation.h"
#include "tests/harness/scratch_folder.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

class SweepCommandsTest : public testing::Test {
 protected:
  // Runs the command in the test's own folder. `words` are split at spaces.
  ProcessResult Heaphammer(const std::string& words) const {
    const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("heaphammer");
    Command command = {{"env", "-C", scratch_.path(), program}};
    std::istringstream stream(words);
    for (std::string word; stream >> word;) command.arguments.push_back(word);
    return RunProcess(command);
  }

  static std::vector<Trial> TrialsIn(const std::string& lines) {
    std::vector<Trial> trials;
    std::istringstream stream(lines);
    for (std::string line; std::getline(stream, line);) trials.push_back(ParseTrial(line));
    return trials;
  }

  ScratchFolder scratch_;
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
  EXPECT_THAT(result.output, HasSubstr("out-of-memory: a heap of 2m is too small\n  glibc"));
  EXPECT_EQ(Heaphammer("run --backend tlab --reclaim free").exit_code, 3);
}

TEST_F(SweepCommandsTest, BadInputGetsOneLineAndStatusTwo) {
  for (const char* words : {"run --backend nope", "run --workload nope", "run --nope", "run -XX:+Nope",
                            "run --threads 0", "run --threads -1", "run --heap 1k", "run --heap 33g",
                            "run --heap 8m -Xmn8m", "run --set nope=1", "run --reclaim nope", "run --sanitize nope",
                            "run --ops 0", "sweep nope", "sweep", "sweep quick --out /dev/null/results"}) {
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

  EXPECT_THAT(Heaphammer("sweep my.toml").output, HasSubstr("Fastest here"));
  const std::string resumed = ReadWholeFile(folder / "trials.jsonl");
  EXPECT_TRUE(resumed.starts_with(whole.substr(0, whole.find('\n'))));
  EXPECT_TRUE(std::ranges::equal(TrialsIn(resumed), TrialsIn(whole), {}, &Trial::spec, &Trial::spec));
  EXPECT_THAT(ReadWholeFile(folder / "report.html"), HasSubstr("<p>Fastest here"));
  EXPECT_EQ(Heaphammer("sweep my.toml --seed 1 --out " + folder.string()).exit_code, 2);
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
