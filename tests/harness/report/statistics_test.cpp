#include "harness/report/statistics.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace heaphammer {
namespace {

constexpr int kSimulations = 1000;

// Slow in `slow_share` of its trials. Before each it draws its state afresh, with a chance of 1 in `persistence`.
class TwoStateMachine {
 public:
  struct Kind {
    double slow_share;
    double slowdown;
    double persistence;
  };

  TwoStateMachine(Kind kind, std::mt19937_64& random) : kind_(kind), random_(random), slow_(Chance(kind.slow_share)) {}

  double NextSlowdown() {
    if (Chance(1 / kind_.persistence)) slow_ = Chance(kind_.slow_share);
    return slow_ ? kind_.slowdown : 1;
  }

  double Jitter() { return std::normal_distribution(1.0, 0.02)(random_); }
  double NextTime() { return NextSlowdown() * Jitter(); }
  double mean() const { return 1 + kind_.slow_share * (kind_.slowdown - 1); }

 private:
  bool Chance(double share) { return std::bernoulli_distribution(share)(random_); }

  Kind kind_;
  std::mt19937_64& random_;
  bool slow_;
};

bool Holds(const Estimate& estimate, double truth) { return estimate.low() <= truth && truth <= estimate.high(); }

// Of many simulations, the share in which `misleads` returns true.
double ShareMisled(TwoStateMachine::Kind kind, auto misleads) {
  std::mt19937_64 random(1);
  int misled = 0;
  for (int simulation = 0; simulation < kSimulations; ++simulation) {
    TwoStateMachine machine(kind, random);
    misled += misleads(machine) ? 1 : 0;
  }
  return static_cast<double>(misled) / kSimulations;
}

std::vector<double> TimesOn(TwoStateMachine& machine, std::size_t count) {
  std::vector<double> times(count);
  for (double& time : times) time = machine.NextTime();
  return times;
}

TEST(Statistics, AgreesWithValuesWorkedByHand) {
  const Estimate mean = Mean(std::vector{9.0, 11.0, 10.0});
  EXPECT_NEAR(mean.value(), 10, 1e-9);
  // The standard error is 1 / sqrt(3), and Student's t for 2 degrees of freedom is 4.3027.
  EXPECT_NEAR(std::log(mean.high() / 10), 4.3027 / std::sqrt(3) / 10, 1e-4);
  EXPECT_NEAR(RatioOfMeans(std::vector<Pair>{{0, 1, 1}, {1, 11, 3}}).value(), 3, 1e-9);
  EXPECT_FALSE(Distinguishes(Mean(std::vector{5.0})));
  EXPECT_FALSE(Distinguishes(Mean(std::vector{1.01, 1.01})));
  EXPECT_NEAR(ShareThatMayGoUnseen(3), 0.632, 1e-3);
  const Estimate both = GeometricMean(std::vector<Estimate>{{1, 0.2, 4}, {3, 0.2, 4}});
  EXPECT_THAT(
      both, testing::FieldsAre(2, testing::DoubleNear(0.2 / std::sqrt(2), 1e-9), testing::DoubleNear(8, 1e-9), false));
}

TEST(Statistics, OnASteadyMachineOneIntervalInTwentyMissesAndFewAreDoubted) {
  for (const std::size_t count : {3, 5, 10, 30}) {
    const auto misses = [&](TwoStateMachine& machine) { return !Holds(Mean(TimesOn(machine, count)), 1); };
    const auto doubted = [&](TwoStateMachine& machine) { return Mean(TimesOn(machine, count)).drifted; };
    EXPECT_NEAR(ShareMisled({0, 1, 1}, misses), 0.05, 0.02) << count;
    EXPECT_LT(ShareMisled({0, 1, 1}, doubted), 0.01) << count;
  }
}

TEST(Statistics, AContenderAgainstItselfHoldsOneWhateverTheMachineDoes) {
  for (const TwoStateMachine::Kind kind :
       {TwoStateMachine::Kind{0.15, 3, 1}, {0.5, 1.3, 1}, {0.15, 3, 4}, {0.5, 3, 16}}) {
    for (const int count : {3, 5, 16, 50}) {
      const auto misses = [&](TwoStateMachine& machine) {
        std::vector<Pair> pairs;
        for (int round = 0; round < count; ++round) {
          pairs.push_back({round, machine.NextTime(), machine.NextTime()});
          if (machine.Jitter() > 1) std::swap(pairs.back().ours, pairs.back().theirs);  // Blocks are shuffled.
        }
        return !Holds(RatioOfMeans(pairs), 1);
      };
      EXPECT_LT(ShareMisled(kind, misses), 0.075) << count << " rounds, persistence " << kind.persistence;
    }
  }
}

TEST(Statistics, AMeanThatSawBothStatesHoldsTheTruthIfTrialsAreIndependent) {
  for (const TwoStateMachine::Kind kind : {TwoStateMachine::Kind{0.15, 10, 1}, {0.3, 2, 1}, {0.5, 1.5, 1}}) {
    for (const std::size_t count : {3, 5, 16, 50}) {
      const auto misses = [&](TwoStateMachine& machine) {
        const std::vector<double> times = TimesOn(machine, count);
        return FindUpperGroup(times) && !Holds(Mean(times), machine.mean());
      };
      EXPECT_LT(ShareMisled(kind, misses), 0.075) << count << " trials, slow share " << kind.slow_share;
    }
  }
}

TEST(Statistics, InRunsAMeanThatSawBothStatesMostlyHoldsTheTruthOrSaysThatItDrifted) {
  for (const TwoStateMachine::Kind kind : {TwoStateMachine::Kind{0.15, 3, 4}, {0.5, 3, 4}, {0.3, 2, 16}}) {
    for (const std::size_t count : {10, 16, 50}) {
      const auto misses = [&](TwoStateMachine& machine) {
        const std::vector<double> times = TimesOn(machine, count);
        const Estimate mean = Mean(times);
        return FindUpperGroup(times) && !mean.drifted && !Holds(mean, machine.mean());
      };
      EXPECT_LT(ShareMisled(kind, misses), 0.1) << count << " trials, persistence " << kind.persistence;
    }
  }
}

TEST(Statistics, CasesThatAStateSlowsTogetherAreNotTakenForIndependent) {
  const auto misses_by = [](auto combine) {
    return ShareMisled({0.4, 2, 1}, [&](TwoStateMachine& machine) {
      std::vector<std::vector<Pair>> cases(8);
      for (int round = 0; round < 16; ++round) {
        const double slowdown = machine.NextSlowdown();
        for (std::vector<Pair>& pairs : cases) pairs.push_back({round, slowdown * machine.Jitter(), machine.Jitter()});
      }
      return !Holds(combine(cases), machine.mean());
    });
  };
  EXPECT_LT(misses_by(RatioOverCases), 0.075);
  const auto as_if_independent = [](const std::vector<std::vector<Pair>>& cases) {
    std::vector<Estimate> parts(cases.size());
    std::ranges::transform(cases, parts.begin(), RatioOfMeans);
    return GeometricMean(parts);
  };
  EXPECT_GT(misses_by(as_if_independent), 0.3);
}

RC_GTEST_PROP(Statistics, ExchangingTheSidesInvertsTheInterval, ()) {
  std::vector<Pair> pairs;
  std::vector<Pair> exchanged;
  for (int round = *rc::gen::inRange(1, 40); round > 0; --round) {
    const double ours = *rc::gen::inRange(500, 2000);
    const double theirs = *rc::gen::inRange(500, 2000);
    pairs.push_back({round, ours, theirs});
    exchanged.push_back({round, theirs, ours});
  }
  RC_ASSERT(std::abs(RatioOfMeans(pairs).low() - 1 / RatioOfMeans(exchanged).high()) < 1e-6);
}

}  // namespace
}  // namespace heaphammer
