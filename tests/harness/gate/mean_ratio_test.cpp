#include "harness/gate/mean_ratio.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

namespace heaphammer {
namespace {

TEST(MeanRatio, CountsARareSlowTrialInFull) {
  MeanRatio ratio;
  for (int pair = 0; pair < 20; ++pair) ratio.Add(2, pair == 7 ? 20 : 2);
  EXPECT_DOUBLE_EQ(ratio.value(), 1.45);
  EXPECT_LT(ratio.low(0.05), 1);
  EXPECT_GT(ratio.high(0.05), 2);
}

TEST(MeanRatio, HasNoBoundsFromAFewPairsHoweverWellTheyAgree) {
  MeanRatio ratio;
  for (int pair = 0; pair < 4; ++pair) {
    EXPECT_EQ(ratio.low(0.05), 0);
    EXPECT_TRUE(std::isinf(ratio.high(0.05)));
    ratio.Add(1, 3);
  }
  for (int pair = 0; pair < 6; ++pair) ratio.Add(1, 3);
  EXPECT_NEAR(ratio.low(0.05), 3, 1e-6);
  EXPECT_NEAR(ratio.high(0.05), 3, 1e-6);
}

TEST(MeanRatio, DriftThatBothSidesShareCancels) {
  MeanRatio ratio;
  for (int pair = 0; pair < 40; ++pair) ratio.Add(1 + pair % 3, 1.2 * (1 + pair % 3));
  EXPECT_NEAR(ratio.low(0.05), 1.2, 1e-6);
  EXPECT_NEAR(ratio.high(0.05), 1.2, 1e-6);
}

TEST(MeanRatio, EachBoundHoldsThroughEveryLook) {
  constexpr int kRuns = 500;
  constexpr double kTruth = 1.05;
  std::mt19937_64 random(1);
  std::normal_distribution<double> jitter(1, 0.03);
  const auto two_states = [&](double share, double factor) {
    return [&, share, factor] { return jitter(random) * (std::bernoulli_distribution(share)(random) ? factor : 1); };
  };
  for (const std::function<double()> noise : {two_states(0, 1), two_states(0.5, 3), two_states(0.1, 3)}) {
    int too_high = 0;
    int too_low = 0;
    for (int run = 0; run < kRuns; ++run) {
      MeanRatio ratio;
      double highest_low = 0;
      double lowest_high = 2;
      for (int pair = 0; pair < 300; ++pair) {
        const double base = noise();
        ratio.Add(base, kTruth * noise());
        highest_low = std::max(highest_low, ratio.low(0.05));
        lowest_high = std::min(lowest_high, ratio.high(0.05));
      }
      too_high += highest_low > kTruth;
      too_low += lowest_high < kTruth;
    }
    EXPECT_LE(too_high, 0.05 * kRuns);
    EXPECT_LE(too_low, 0.05 * kRuns);
    EXPECT_GT(too_high + too_low, 0) << "the bounds are needlessly wide";
  }
}

}  // namespace
}  // namespace heaphammer
