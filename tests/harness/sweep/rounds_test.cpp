#include "harness/sweep/rounds.h"

#include <gmock/gmock.h>

#include <random>

namespace heaphammer {
namespace {

// Each trial takes a second. Only the case "noisy" has much noise, and "broken" always fails.
class RoundsTest : public testing::Test {
 protected:
  std::map<std::string, int> TrialsByCase(std::optional<double> budget_seconds) {
    std::map<std::string, int> counts;
    RunRounds(plan_, budget_seconds, journal_, [&](const Trial& trial) { ++counts[trial.spec.test.job.workload]; });
    return counts;
  }

  Trial Pretend(const TrialSpec& spec) {
    const std::string& name = spec.test.job.workload;
    const double seconds = std::lognormal_distribution(0.0, name == "noisy" ? 0.2 : 0.002)(random_);
    return {.spec = spec,
            .status = name == "broken" ? TrialStatus::kCrash : TrialStatus::kOk,
            .measured = Measurement{.seconds = seconds, .operations = 1},
            .origin = Origin{"", "", "", 1}};
  }

  Plan plan_ = {{{{"calm", {}}}, {{"noisy", {}}}, {{"still", {}}}, {{"broken", {}}}}, {{"tlab"}, {"cas-bump"}}, 3};
  std::mt19937 random_{1};
  Journal journal_{std::nullopt, [this](const TrialSpec& spec) { return Pretend(spec); }};
};

TEST_F(RoundsTest, ABudgetGoesMostlyWhereTheIntervalIsWidest) {
  const auto counts = TrialsByCase(200);
  EXPECT_EQ(journal_.spent_seconds(), 200);
  EXPECT_GT(counts.at("noisy"), 3 * counts.at("calm") / 2);
  EXPECT_GT(counts.at("calm"), 6);
  EXPECT_EQ(counts.at("broken"), 6);
}

TEST_F(RoundsTest, ASpentBudgetIsNotSpentAgainButABegunBlockIsFinished) {
  auto counts = TrialsByCase(40);
  EXPECT_EQ(TrialsByCase(40), counts);
  journal_.Obtain({plan_.cases[0], plan_.contenders[1], counts.at("calm") / 2});
  counts["calm"] += 2;
  EXPECT_EQ(TrialsByCase(40), counts);
}

TEST_F(RoundsTest, TheFirstRoundRunsWhateverTheBudget) {
  EXPECT_THAT(TrialsByCase(1), testing::AllOf(testing::SizeIs(4), testing::Each(testing::Pair(testing::_, 2))));
  EXPECT_THAT(TrialsByCase(std::nullopt), testing::Each(testing::Pair(testing::_, 6)));
}

}  // namespace
}  // namespace heaphammer
