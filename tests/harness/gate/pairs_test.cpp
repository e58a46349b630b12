// Whole gates on a simulated machine, with a fault planted in head or in the machine.
#include "harness/gate/pairs.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <fstream>
#include <iterator>
#include <random>
#include <sstream>

#include "allocators/platform/units.h"
#include "harness/gate/verdict.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

constexpr int kGates = 200;
constexpr double kTrialSeconds = 0.01;

// Changes a trial that went well.
using Fault = std::function<void(Trial& trial, bool is_head)>;

struct Outcomes {
  int passes = 0;
  int regressions = 0;
  int inconclusive = 0;
  double mean_seconds = 0;
  std::string last_summary;
};

// Each line of pairs.txt is one default case on one backend. It holds the times of real pairs of 20 ms trials on a
// shared 2-core virtual machine, in thousandths of their median.
class SimulatedGateTest : public testing::Test, Testbed {
 protected:
  SimulatedGateTest() {
    std::ifstream file(HEAPHAMMER_SOURCE_DIR "/tests/harness/gate/pairs.txt");
    for (std::string line; std::getline(file, line);) {
      std::istringstream numbers(line);
      noise_.emplace_back(std::istream_iterator<double>(numbers), std::istream_iterator<double>());
    }
    plan_.base.backend = "old.c";
    plan_.head.backend = "`new`|.c";
  }

  Outcomes Simulate(Fault fault, int gates = kGates) {
    fault_ = std::move(fault);
    Outcomes outcomes;
    GateResult result;
    for (int gate = 0; gate < gates; ++gate) {
      seconds_ = 0;
      std::ranges::shuffle(noise_, random_);
      result = {plan_.base, plan_.head, {}, RunPairs(plan_, {}, budget_, *this), seconds_};
      outcomes.passes += StatusOf(result) == ExitStatus::kFine;
      outcomes.regressions += StatusOf(result) == ExitStatus::kFinding;
      outcomes.inconclusive += StatusOf(result) == ExitStatus::kInconclusive;
      outcomes.mean_seconds += seconds_ / gates;
    }
    outcomes.last_summary = RenderMarkdown(result);
    if (gates == kGates) {
      fmt::print("{} pass, {} regress, {} are inconclusive, in {:.1f} s on average\n", outcomes.passes,
                 outcomes.regressions, outcomes.inconclusive, outcomes.mean_seconds);
    }
    return outcomes;
  }

  bool Chance(double share) { return std::bernoulli_distribution(share)(random_); }

  // In one case alone, which is the hardest to see.
  Fault Slower(double factor, double share_of_trials = 1) {
    return [=, this](Trial& trial, bool is_head) {
      if (is_head && trial.spec.test == slowed_.test && Chance(share_of_trials)) trial.measured->seconds *= factor;
    };
  }

  void Starve(Trial& trial) {
    const double starved = std::uniform_real_distribution(0.4, 0.75)(random_);
    trial.measured->scheduling->starved = starved;
    trial.measured->seconds /= 1 - starved;
  }

  GatePlan plan_ = PlanGate("tlab", "tlab", {}, 2);
  const GateCase slowed_ = plan_.cases.at(4);
  std::chrono::seconds budget_{60};
  double probed_starvation_ = 0;

 private:
  Trial Run(const TrialSpec& spec) override {
    const auto index = std::ranges::find(plan_.cases, spec.test, &GateCase::test) - plan_.cases.begin();
    const std::vector<double>& times = noise_.at(index);
    const double seconds = kTrialSeconds * times[next_trial_++ % times.size()] / 1000;
    Trial trial = {.spec = spec,
                   .measured = Measurement{.seconds = seconds,
                                           .peak_rss_bytes = (plan_.cases[index].timed ? 8 : 64) * kMiB,
                                           .cores = 2,
                                           .fragmentation = Fragmentation{.allocated_bytes = 100 * kMiB},
                                           .scheduling = Scheduling{.fairness = 1, .starved = 0}}};
    fault_(trial, spec.contender == plan_.head);
    // With the warm-up and the start of a process.
    seconds_ += trial.measured->seconds * 4 / 3 + 0.005;
    return trial;
  }

  double ProbeStarvation() override { return probed_starvation_; }
  std::chrono::duration<double> elapsed() const override { return std::chrono::duration<double>(seconds_); }

  // A pair begins here, and takes the times of one recorded pair.
  bool TossCoin() override {
    next_trial_ = random_() / 4 * 2;
    return Chance(0.5);
  }

  std::vector<std::vector<double>> noise_;
  std::mt19937_64 random_{1};
  Fault fault_;
  std::size_t next_trial_ = 0;
  double seconds_ = 0;
};

TEST_F(SimulatedGateTest, ABackendPassesAgainstItselfWellWithinTheBudget) {
  const Outcomes outcomes = Simulate(Slower(1));
  EXPECT_GE(outcomes.passes, 0.95 * kGates);
  EXPECT_EQ(outcomes.regressions, 0);
  EXPECT_LT(outcomes.mean_seconds, 30);
}

TEST_F(SimulatedGateTest, ASteadySlowdownIsCaughtAndAPlainOneInSeconds) {
  EXPECT_GE(Simulate(Slower(1.15)).regressions, 0.95 * kGates);
  const Outcomes plain = Simulate(Slower(1.75));
  EXPECT_EQ(plain.regressions, kGates);
  EXPECT_LT(plain.mean_seconds, 4);
}

TEST_F(SimulatedGateTest, ASlowdownOfSomeTrialsIsNotTrimmedAway) {
  for (const auto& [factor, share] : {std::pair(2.0, 0.3), std::pair(10.0, 0.15)}) {
    const Outcomes outcomes = Simulate(Slower(factor, share));
    EXPECT_LE(outcomes.passes, 0.01 * kGates) << factor;
    EXPECT_GE(outcomes.regressions, 0.95 * kGates) << factor;
  }
}

TEST_F(SimulatedGateTest, AHeadRightAtTheLimitPassesInUnderFivePercent) {
  plan_.cases = {slowed_};
  budget_ = std::chrono::seconds(15);
  for (const double share : {1.0, 0.3, 0.1}) {
    EXPECT_LE(Simulate(Slower(1 + 0.05 / share, share)).passes, 0.05 * kGates) << share;
  }
}

TEST_F(SimulatedGateTest, AHeadRightAtTheLimitRegressesInUnderFivePercent) {
  const Fault everywhere = [](Trial& trial, bool is_head) { trial.measured->seconds *= is_head ? 1.05 : 1; };
  EXPECT_LE(Simulate(everywhere).regressions, 0.05 * kGates);
}

TEST_F(SimulatedGateTest, TheErrorsHoldOnAMachineWithAFastAndASlowState) {
  plan_.cases = {plan_.cases.front()};
  budget_ = std::chrono::seconds(30);
  for (const double switch_chance : {0.5, 0.02}) {
    bool slow = false;
    const Outcomes outcomes = Simulate([&](Trial& trial, bool is_head) {
      slow ^= Chance(switch_chance);
      trial.measured->seconds *= (slow ? 3 : 1) * (is_head ? 1.05 : 1);
    });
    EXPECT_LE(outcomes.passes, 0.05 * kGates) << switch_chance;
    EXPECT_LE(outcomes.regressions, 0.05 * kGates) << switch_chance;
  }
}

TEST_F(SimulatedGateTest, MoreMemoryIsARegressionButOneMoreHugePageIsNot) {
  const Outcomes resident = Simulate(
      [](Trial& trial, bool is_head) {
        if (is_head && trial.measured->peak_rss_bytes > 8 * kMiB) trial.measured->peak_rss_bytes += 8 * kMiB;
      },
      20);
  EXPECT_EQ(resident.regressions, 20);
  EXPECT_THAT(resident.last_summary, HasSubstr("Head takes over 10% more memory on `cache with a large table`."));
  const Fault eden = [](Trial& trial, bool is_head) {
    *trial.measured->fragmentation->allocated_bytes += is_head * 30 * kMiB;
  };
  EXPECT_THAT(Simulate(eden, 1).last_summary, HasSubstr("Head takes over 10% more of Eden"));
  const Fault rounding = [](Trial& trial, bool is_head) { trial.measured->peak_rss_bytes += is_head * 2 * kMiB; };
  EXPECT_GE(Simulate(rounding, 20).passes, 18);
}

TEST_F(SimulatedGateTest, ABusyMachineIsSoonInconclusiveUnlessTheRegressionIsPlain) {
  const Outcomes same = Simulate([&](Trial& trial, bool /*is_head*/) { Starve(trial); });
  EXPECT_EQ(same.passes, 0);
  EXPECT_LE(same.regressions, 0.05 * kGates);
  EXPECT_LT(same.mean_seconds, 12);
  EXPECT_THAT(same.last_summary, HasSubstr("Threads were kept waiting for a core"));
  const Outcomes slower = Simulate([&, slow_down = Slower(3)](Trial& trial, bool is_head) {
    Starve(trial);
    slow_down(trial, is_head);
  });
  EXPECT_GE(slower.regressions, 0.95 * kGates);
}

TEST_F(SimulatedGateTest, AFewStarvedTrialsDoNotStopAPass) {
  const Fault now_and_then = [&](Trial& trial, bool /*is_head*/) {
    if (Chance(0.05)) Starve(trial);
  };
  EXPECT_GE(Simulate(now_and_then).passes, 0.9 * kGates);
}

TEST_F(SimulatedGateTest, AHeadThatSometimesStarvesItselfDoesNotPass) {
  const Fault own_threads = [&](Trial& trial, bool is_head) {
    if (is_head && trial.spec.test == slowed_.test && Chance(0.2)) Starve(trial);
  };
  EXPECT_LE(Simulate(own_threads).passes, 0.05 * kGates);
}

TEST_F(SimulatedGateTest, ThreadsThatDoNotOverlapAreSoonInconclusive) {
  const Fault one_core = [](Trial& trial, bool /*is_head*/) {
    trial.measured->cores = 1;
    trial.measured->scheduling->starved = 1 - 1.0 / trial.spec.test.job.threads;
  };
  const Fault taking_turns = [](Trial& trial, bool /*is_head*/) { trial.measured->scheduling->overlapped = false; };
  for (const Fault& fault : {one_core, taking_turns}) {
    const Outcomes outcomes = Simulate(fault, 20);
    EXPECT_EQ(outcomes.inconclusive, 20);
    EXPECT_LT(outcomes.mean_seconds, 6);
    EXPECT_THAT(outcomes.last_summary, HasSubstr("contention is not judged"));
  }
}

TEST_F(SimulatedGateTest, TrialsThatCannotTellOfStarvationAreCoveredByTheProbe) {
  const Fault silent = [](Trial& trial, bool /*is_head*/) { trial.measured->scheduling.reset(); };
  EXPECT_GE(Simulate(silent, 20).passes, 18);
  probed_starvation_ = 0.5;
  EXPECT_EQ(Simulate(silent, 20).inconclusive, 20);
}

TEST_F(SimulatedGateTest, AFaultOfTheMachineIsTriedAgainAndIsNeverHeads) {
  const auto failing = [&](double share) {
    return [&, share](Trial& trial, bool is_head) {
      if (!is_head || !Chance(share)) return;
      trial.status = TrialStatus::kMachineFault;
      trial.detail = "cannot fork";
    };
  };
  EXPECT_GE(Simulate(failing(0.02), 20).passes, 18);
  const Outcomes always = Simulate(failing(1), 1);
  EXPECT_EQ(always.inconclusive, 1);
  EXPECT_THAT(always.last_summary, HasSubstr("The machine could not run `churn with 1 thread`: `cannot fork`."));
}

TEST_F(SimulatedGateTest, AFailureIsHeadsIfBaseRunsOrHeadCrashes) {
  using enum TrialStatus;
  const auto regresses = [&](TrialStatus base, TrialStatus head) {
    const Outcomes outcomes = Simulate([=](Trial& trial, bool is_head) { trial.status = is_head ? head : base; }, 1);
    EXPECT_EQ(outcomes.passes, 0);
    return outcomes.regressions == 1;
  };
  for (const TrialStatus status : {kOutOfMemory, kUnsupported, kTimeout, kCrash, kWrongResult}) {
    const bool broken = status == kCrash || status == kWrongResult;
    EXPECT_TRUE(regresses(kOk, status));
    EXPECT_FALSE(regresses(status, kOk));
    EXPECT_EQ(regresses(status, status), broken);
    EXPECT_EQ(regresses(kMachineFault, status), broken);
  }
}

TEST_F(SimulatedGateTest, TrialsTooLongForTheBudgetNeverPass) {
  const Outcomes outcomes = Simulate([](Trial& trial, bool /*is_head*/) { trial.measured->seconds = 0.2; }, 1);
  EXPECT_EQ(outcomes.inconclusive, 1);
  EXPECT_LE(outcomes.mean_seconds, 60);
  EXPECT_THAT(outcomes.last_summary, HasSubstr("of the 40 undisturbed pairs that a pass needs. Raise `--budget`."));
}

TEST_F(SimulatedGateTest, TheSummaryKeepsNamesAsTextAndClaimsOnlyWhatWasJudged) {
  plan_.cases = {plan_.cases.front()};
  plan_.cases.front().name = "a|b";
  const std::string summary =
      Simulate([](Trial& trial, bool is_head) { trial.measured->seconds = is_head ? 0.0202 : 0.02; }, 1).last_summary;
  EXPECT_THAT(summary, HasSubstr("## Gate: pass\n\nHead is `` `new`|.c (gc) ``, and base is `old.c (gc)`."));
  EXPECT_THAT(summary, HasSubstr("No case holds enough memory to show a growth of 10%. No case has several threads"));
  EXPECT_THAT(summary, HasSubstr("| `a\\|b` | pass    | 40    | +1.0% (+1.0% to +4.7%) | +0.0%       | 8.00, 8.00 "));
}

}  // namespace
}  // namespace heaphammer
