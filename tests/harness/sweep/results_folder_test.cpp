#include "harness/sweep/results_folder.h"

#include <gmock/gmock.h>

#include <fstream>

#include "harness/measure/machine.h"
#include "tests/harness/scratch_folder.h"

namespace heaphammer {
namespace {

class ResultsFolderTest : public testing::Test {
 protected:
  ResultsFolder Open() const { return {scratch_.path(), Manifest(plan_, conditions_)}; }
  std::filesystem::path TrialsFile() const { return scratch_.path() / "trials.jsonl"; }

  void ExpectRefusal(const std::string& reason) const {
    const std::string before = ReadWholeFile(TrialsFile());
    EXPECT_THAT([&] { Open(); }, testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(reason)));
    EXPECT_EQ(ReadWholeFile(TrialsFile()), before);
  }

  ScratchFolder scratch_;
  std::vector<TrialSpec> plan_ = {{{}, {"tlab"}, 0}, {{}, {"tlab"}, 1}};
  Conditions conditions_ = {{"cores", "2"}};
};

TEST_F(ResultsFolderTest, AFileCutAnywhereKeepsItsWholeLinesAndTakesMore) {
  Open().Append({plan_[0]});
  const std::string first = ReadWholeFile(TrialsFile());
  const std::string second = FormatTrial({plan_[1]}) + "\n";
  for (const std::size_t kept : {std::size_t{0}, std::size_t{1}, second.size() / 2, second.size() - 1}) {
    std::ofstream(TrialsFile()) << first << second.substr(0, kept);
    ResultsFolder folder = Open();
    ASSERT_EQ(folder.stored().size(), 1U);
    folder.Append({plan_[1]});
    EXPECT_EQ(ReadWholeFile(TrialsFile()), first + second);
  }
}

TEST_F(ResultsFolderTest, RefusesADifferentSweep) {
  Open().Append({plan_[0]});
  plan_[1].test.job.seed = 1;
  ExpectRefusal("holds a different sweep");
}

TEST_F(ResultsFolderTest, RefusesTheSameSweepUnderOtherConditions) {
  Open().Append({plan_[0]});
  conditions_["cores"] = "64";
  ExpectRefusal(R"(cores was "2", and is "64")");
}

TEST_F(ResultsFolderTest, RefusesAFolderInUse) {
  const ResultsFolder held = Open();
  ExpectRefusal("another sweep is writing there");
}

TEST_F(ResultsFolderTest, RefusesFilesThatItDidNotWrite) {
  std::ofstream(TrialsFile()) << "mine";
  ExpectRefusal("trials.jsonl of unknown origin");
}

TEST_F(ResultsFolderTest, NamesADamagedLine) {
  Open().Append({plan_[0]});
  std::ofstream(TrialsFile(), std::ios::app) << "damage\n";
  ExpectRefusal("trials.jsonl:2: not a trial");
}

}  // namespace
}  // namespace heaphammer
