#include <fmt/core.h>
#include <gmock/gmock.h>

#include <fstream>
#include <iterator>
#include <random>

#include "harness/gate/verdict.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

constexpr int kGates = 1000;
constexpr std::size_t kPairsInTheBudget = 100;

// Simulated gates of four cases. Their noise is drawn from pairs.txt: the ratios of real pairs of 20 ms trials of one
// backend with itself, on the four reference workloads on a shared 2-core virtual machine.
class SimulatedGateTest : public testing::Test {
 protected:
  SimulatedGateTest() {
    std::ifstream file(HEAPHAMMER_SOURCE_DIR "/tests/harness/gate/pairs.txt");
    noise_.assign(std::istream_iterator<double>(file), {});
  }

  GateResult Simulate(const std::vector<double>& slowdowns) {
    GateResult result = {{"old.c"}, {"`new`|.c"}, 0.05};
    for (const double slowdown : slowdowns) {
      SequentialTest test(result.allowance, slowdowns.size());
      while (test.decision() == SequentialTest::Decision::kOpen && test.pairs() < kPairsInTheBudget) {
        const double ratio = noise_.at(random_() % noise_.size());
        test.Add((1 + slowdown) * (random_() % 2 == 0 ? ratio : 1 / ratio));
      }
      test.Finish();
      result.comparisons.push_back({{{DefaultJob(FindWorkload("churn"))}}, test});
    }
    return result;
  }

  std::map<ExitStatus, int> Outcomes(const std::vector<double>& slowdowns) {
    std::map<ExitStatus, int> outcomes;
    for (int gate = 0; gate < kGates; ++gate) ++outcomes[StatusOf(Simulate(slowdowns))];
    fmt::print("slower by {} and {}: {} pass, {} regress, {} are inconclusive\n", slowdowns.front(), slowdowns.back(),
               outcomes[ExitStatus::kFine], outcomes[ExitStatus::kFinding], outcomes[ExitStatus::kInconclusive]);
    return outcomes;
  }

  std::vector<double> noise_;
  std::mt19937_64 random_{1};
};

TEST_F(SimulatedGateTest, ABackendPassesAgainstItself) {
  auto outcomes = Outcomes({0, 0, 0, 0});
  EXPECT_GE(outcomes[ExitStatus::kFine], 0.95 * kGates);
  EXPECT_LE(outcomes[ExitStatus::kFinding], 0.005 * kGates);
}

TEST_F(SimulatedGateTest, FifteenPercentInOneCaseIsCaught) {
  EXPECT_GE(Outcomes({0.15, 0, 0, 0})[ExitStatus::kFinding], 0.99 * kGates);
}

TEST_F(SimulatedGateTest, RightAtTheLimitEachErrorStaysUnderFivePercent) {
  EXPECT_LE(Outcomes({0.05, 0.05, 0.05, 0.05})[ExitStatus::kFinding], 0.05 * kGates);
  EXPECT_LE(Outcomes({0.05, -0.5, -0.5, -0.5})[ExitStatus::kFine], 0.05 * kGates);
}

TEST_F(SimulatedGateTest, TheSummaryGivesTheVerdictAndKeepsNamesAsText) {
  noise_ = {1};
  const std::string markdown = RenderMarkdown(Simulate({0, 0.25}));
  EXPECT_THAT(markdown, HasSubstr("## Gate: regression\n\nHead is `` `new`|.c (gc) ``, and base is `old.c (gc)`."));
  EXPECT_THAT(markdown,
              HasSubstr("| `churn with 1 thread` | REGRESSION | +25.0%      | +25.0% to +25.0% | 0%        | 8 "));
}

TEST(Allowance, IsAPercentage) {
  EXPECT_DOUBLE_EQ(ParseAllowance(" 2.5 % "), 0.025);
  for (const char* text : {"5", "0.05", "", "%", "-5%", "0%", "nan%", "5,5%"}) {
    EXPECT_THROW(ParseAllowance(text), std::invalid_argument) << text;
  }
}

}  // namespace
}  // namespace heaphammer
