#include "harness/sweep/results_folder.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "harness/measure/machine.h"
#include "harness/report/csv.h"
#include "harness/sweep/journal.h"
#include "harness/sweep/merge.h"
#include "harness/sweep/origin.h"
#include "harness/sweep/trial_file.h"
#include "tests/harness/scratch_folder.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

class ResultsFolderTest : public testing::Test {
 protected:
  ResultsFolder Open(const std::string& name = "a") const {
    return {scratch_.path() / name, Manifest::Of(plan_, shard_, conditions_)};
  }
  std::filesystem::path TrialsFile() const { return scratch_.path() / "a" / kTrialsFile; }

  // Sweeps as far as round `last`, and returns how many trials had to run.
  int SweepInto(const std::string& name = "a", int last = 1) {
    const ResultsFolder folder = Open(name);
    const int before = runs_;
    Journal journal(folder.path() / kTrialsFile, [&](const TrialSpec& spec) {
      return Trial{.spec = spec,
                   .measured = Measurement{.seconds = 1.0 + ++runs_, .operations = 1},
                   .origin = OriginOf(conditions_)};
    });
    for (int repeat = 0; repeat <= last; ++repeat) {
      for (const TrialSpec& spec : ShardOf(plan_, shard_).Round(repeat)) journal.Obtain(spec);
    }
    return runs_ - before;
  }

  std::vector<Results> Merged() const { return MergeFolders(std::vector{scratch_.path()}); }

  void ExpectRefusal(const std::string& reason) {
    const std::string before = ReadWholeFile(TrialsFile());
    EXPECT_THAT([&] { SweepInto(); }, testing::ThrowsMessage<std::invalid_argument>(HasSubstr(reason)));
    EXPECT_EQ(ReadWholeFile(TrialsFile()), before);
  }

  ScratchFolder scratch_;
  Plan plan_ = {{{{"churn", {}}}, {{"cache", {}}}}, {{"tlab"}}, 2};
  Shard shard_;
  Conditions conditions_ = {{"processor", "P"}, {"cores", "2"}, {"build of trial", "1"}};
  int runs_ = 0;
};

TEST_F(ResultsFolderTest, AFileCutAnywhereKeepsItsWholeLinesAndTakesMore) {
  SweepInto();
  const std::size_t size = std::filesystem::file_size(TrialsFile());
  for (const std::size_t lost : {std::size_t{2}, size / 8, size / 4 - 1, size / 4}) {
    std::filesystem::resize_file(TrialsFile(), size - lost);
    EXPECT_EQ(SweepInto(), 1);
    EXPECT_EQ(SweepInto(), 0);
  }
}

TEST_F(ResultsFolderTest, AWholeLastTrialWithNoNewlineIsKept) {
  SweepInto("a", 0);
  std::filesystem::resize_file(TrialsFile(), std::filesystem::file_size(TrialsFile()) - 1);
  EXPECT_THAT(Merged().front().trials, SizeIs(2));
  EXPECT_EQ(SweepInto(), 2);
  EXPECT_THAT(Merged().front().trials, SizeIs(4));
}

TEST_F(ResultsFolderTest, AResumeRepeatsFaultsOfTheMachineAndTimeoutsThatWereTooShort) {
  using enum TrialStatus;
  const ResultsFolder folder = Open();
  const std::vector<TrialStatus> first = {kMachineFault, kTimeout, kCrash, kOutOfMemory};
  const auto sweep = [&](std::chrono::milliseconds timeout, bool fails) {
    Journal journal(
        TrialsFile(),
        [&](const TrialSpec& spec) {
          Trial trial = {spec, fails ? first[spec.repeat] : kOk};
          if (trial.status == kTimeout) trial.timeout_ms = timeout.count();
          return trial;
        },
        timeout);
    std::vector<TrialStatus> statuses(first.size());
    for (int repeat = 0; repeat < std::ssize(first); ++repeat)
      statuses[repeat] = journal.Obtain(plan_.Block(0, repeat).front()).status;
    EXPECT_THAT(ReadTrials(TrialsFile()), SizeIs(first.size()));
    return statuses;
  };
  EXPECT_EQ(sweep(std::chrono::seconds(1), true), first);
  EXPECT_THAT(sweep(std::chrono::seconds(1), false), testing::ElementsAre(kOk, kTimeout, kCrash, kOutOfMemory));
  EXPECT_THAT(sweep(std::chrono::seconds(2), false), testing::ElementsAre(kOk, kOk, kCrash, kOutOfMemory));
}

TEST_F(ResultsFolderTest, AWriteThatFailsHalfWayLosesOnlyItsOwnTrial) {
  SweepInto("a", 0);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full = {std::filesystem::file_size(TrialsFile()) + 50, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  EXPECT_THROW(SweepInto(), std::system_error);
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(SweepInto(), 2);
  EXPECT_THAT(Merged().front().trials, SizeIs(4));
}

TEST_F(ResultsFolderTest, RefusesADifferentSweep) {
  SweepInto();
  plan_.cases[1].job.seed = 1;
  ExpectRefusal("holds a different sweep");
}

TEST_F(ResultsFolderTest, RefusesAnotherShard) {
  shard_ = {1, 2};
  SweepInto();
  shard_ = {2, 2};
  ExpectRefusal("holds shard 1/2");
}

TEST_F(ResultsFolderTest, RefusesTheSameSweepUnderOtherConditions) {
  SweepInto();
  conditions_["cores"] = "64";
  ExpectRefusal(R"(cores was "2", and is "64")");
}

TEST_F(ResultsFolderTest, RefusesAFolderInUse) {
  const ResultsFolder held = Open();
  ExpectRefusal("another sweep is writing there");
}

TEST_F(ResultsFolderTest, RefusesFilesThatItDidNotWrite) {
  std::filesystem::create_directory(TrialsFile().parent_path());
  std::ofstream(TrialsFile()) << "mine";
  ExpectRefusal("trials.jsonl of unknown origin");
}

TEST_F(ResultsFolderTest, NamesADamagedLine) {
  SweepInto();
  std::ofstream(TrialsFile(), std::ios::app) << "damage\n";
  ExpectRefusal("trials.jsonl:5: not a trial");
}

TEST_F(ResultsFolderTest, ShardsMergeAndWhatIsMissingIsNoted) {
  shard_ = {1, 2};
  SweepInto("a", 0);
  EXPECT_THAT(Merged().front().notes,
              testing::ElementsAre(HasSubstr("1 of its 2"), "Of 2 shards, these results hold only 1."));
  SweepInto("a");
  shard_ = {2, 2};
  SweepInto("b");
  ASSERT_THAT(Merged(), SizeIs(1));
  EXPECT_THAT(Merged().front().trials, SizeIs(4));
  EXPECT_THAT(Merged().front().notes, SizeIs(0));
}

TEST_F(ResultsFolderTest, UnlikeMachinesAndBuildsAreNeverPooled) {
  SweepInto("a");
  conditions_["cores"] = "64";
  SweepInto("b");
  conditions_["build of trial"] = "2";
  SweepInto("c");
  EXPECT_THAT(Merged(), SizeIs(3));
  // Not even when their lines are pasted into one file.
  std::ofstream(TrialsFile(), std::ios::app) << ReadWholeFile(scratch_.path() / "b" / kTrialsFile);
  EXPECT_THAT(MergeFolders(std::vector{scratch_.path() / "a"}), SizeIs(2));
}

TEST_F(ResultsFolderTest, ACopyCountsOnceAndARerunAddsRounds) {
  SweepInto("a");
  std::filesystem::copy(scratch_.path() / "a", scratch_.path() / "b");
  EXPECT_THAT(Merged().front().trials, SizeIs(4));
  SweepInto("c");
  EXPECT_THAT(Merged().front().trials, SizeIs(8));
  EXPECT_EQ(Merged().front().trials.back().spec.repeat, 3);
}

// Commit 53f941d wrote these folders. The plugins, the trace and the scenario that they name are not here.
class StoredByTheFirstRelease : public testing::TestWithParam<const char*> {
 protected:
  const std::filesystem::path folder_ =
      std::filesystem::path(HEAPHAMMER_SOURCE_DIR "/tests/harness/sweep/format1") / GetParam();
};
INSTANTIATE_TEST_SUITE_P(Folders, StoredByTheFirstRelease, testing::Values("measures", "multiples", "files"));

TEST_P(StoredByTheFirstRelease, OpensWithEveryKey) {
  EXPECT_EQ(Manifest::Read(folder_ / kManifestFile).Text(), ReadWholeFile(folder_ / kManifestFile));
  const std::vector<Results> merged = MergeFolders({&folder_, 1});
  ASSERT_THAT(merged, SizeIs(1));
  for (const auto& [file, trials] : {std::pair(kTrialsFile, &merged[0].trials), {kProbesFile, &merged[0].probes}}) {
    std::string rewritten;
    for (const Trial& trial : *trials) rewritten += FormatTrial(trial) + "\n";
    EXPECT_EQ(rewritten, ReadWholeFile(folder_ / file));
  }
}

TEST_P(StoredByTheFirstRelease, GivesAReportAndTheSameColumns) {
  const std::vector<Results> merged = MergeFolders({&folder_, 1});
  const std::string page = RenderHtml(MakeReports(merged));
  for (const Trial& trial : merged[0].trials) EXPECT_THAT(page, HasSubstr(trial.spec.contender.backend));
  std::ifstream then(folder_ / kCsvFile);
  std::istringstream now(RenderCsv(merged));
  for (std::string old_row, row; std::getline(then, old_row);) {
    std::getline(now, row);
    old_row.pop_back();  // The CR, before which new columns come.
    EXPECT_THAT(row, testing::StartsWith(old_row));
  }
}

}  // namespace
}  // namespace heaphammer
