#include "harness/check/hooks/waits.h"
#include "harness/check/search/enumeration.h"
#include "harness/check/search/exhaustion.h"
#include "harness/check/search/sampler.h"
#include "tests/harness/check/script.h"

namespace heaphammer::check {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

std::optional<Finding> SampleFor(Execution& execution, Strategy strategy, int executions = 2000) {
  Random random(1);
  Sampler sampler(execution, random);
  execution.Open({});
  return FindingOf([&] {
    while (executions-- > 0) sampler.Run(strategy);
  });
}

void ExpectReplay(Execution& execution, const Finding& finding) {
  const std::optional<Finding> again = FindingOf([&] { execution.Replay(finding.witness); });
  ASSERT_TRUE(again);
  EXPECT_EQ(again->message, finding.message);
}

// Each of two threads appends its letter twice.
std::set<std::string> OrdersWith(unsigned preemptions) {
  std::string order;
  std::set<std::string> orders;
  const auto append = [&](char letter) {
    for (const Site site : {2, 3}) {
      Load(site, 0);
      order += letter;
    }
  };
  Script script({[&] { append('a'); }, [&] { append('b'); }}, [&] { orders.insert(std::exchange(order, {})); });
  Execution execution(script);
  execution.Open({});
  EXPECT_TRUE(Enumerate(execution, preemptions, Always));
  return orders;
}

TEST(Enumeration, RunsEveryOrderWithinItsPreemptions) {
  EXPECT_THAT(OrdersWith(0), testing::ElementsAre("aabb", "bbaa"));
  EXPECT_THAT(OrdersWith(1), testing::ElementsAre("aabb", "abba", "baab", "bbaa"));
  EXPECT_THAT(OrdersWith(2), testing::SizeIs(6));
}

TEST(Exhaustion, RunsIndependentThreadsOnceAndDependentOnesInEachOrder) {
  for (const auto& [is_shared, expected] : {std::pair(false, 1), {true, 24}}) {
    int executions = 0;
    const auto store = [shared = is_shared] { Store(2, shared ? 0 : scheduler.self().index, 1); };
    Script script({store, store, store, store}, [&] { ++executions; });
    Execution execution(script);
    execution.Open({});
    EXPECT_TRUE(Exhaust(execution, Always));
    EXPECT_EQ(executions, expected);
  }
}

// Each step is a number: it locks or tries one of two mutexes around the next step, or counts on one of two words.
void TakeSteps(std::span<const std::uint64_t> steps, std::vector<int>& seen) {
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const unsigned which = steps[at] % 2;
    auto* const mutex = reinterpret_cast<pthread_mutex_t*>(WordAt(16 + 16 * which));
    const auto site = static_cast<Site>(kFirstSite + 4 * at);
    if (steps[at] < 2 || at + 1 == steps.size()) {
      seen.push_back(Load(site, which));
      Store(site + 1, which, 4 * seen.back() + scheduler.self().index + 1);
    } else if (seen.emplace_back(LockMutex(site + 2, mutex, steps[at] < 6 ? kNoTimeout : kTryOnce)) == 0) {
      TakeSteps(steps.subspan(++at, 1), seen);
      UnlockMutex(site + 3, mutex);
    }
  }
}

TEST(Exhaustion, LosesNoOutcomeOfProgramsWithMutexes) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    std::vector<std::vector<std::uint64_t>> steps(random.Between(2, 3));
    for (std::vector<std::uint64_t>& own : steps) {
      std::generate_n(std::back_inserter(own), steps.size() == 2 ? 4 : 2, [&] { return random.Below(8); });
    }
    std::vector<std::vector<int>> seen(steps.size());
    std::array<std::set<decltype(seen)>, 2> outcomes;
    for (const bool is_reduced : {false, true}) {
      const auto body = [&] {
        seen[scheduler.self().index].clear();
        TakeSteps(steps[scheduler.self().index], seen[scheduler.self().index]);
      };
      Script script(std::vector<std::function<void()>>(steps.size(), body),
                    [&] { outcomes[is_reduced ? 1 : 0].insert(seen); });
      Execution execution(script);
      execution.Open({});
      ASSERT_TRUE(is_reduced ? Exhaust(execution, Always) : Enumerate(execution, 5, Always));
    }
    ASSERT_TRUE(std::ranges::includes(outcomes[1], outcomes[0])) << "seed " << seed;
  }
}

TEST(Exhaustion, EndsOnASpinLoopAndFindsTheStaleReadBehindIt) {
  for (const auto& [order, is_sound] : {std::pair(std::memory_order_release, true), {kRelaxed, false}}) {
    Script script({[flag_order = order] {
                     Store(2, 0, 7, kRelaxed);
                     Store(3, 1, 1, flag_order);
                   },
                   [] {
                     while (Load(4, 1, std::memory_order_acquire) == 0) {
                     }
                     if (Load(5, 0, kRelaxed) != 7) scheduler.Fail({Fault::kCrash, "stale"});
                   }});
    Execution execution(script);
    execution.Open({});
    const std::optional<Finding> finding = FindingOf([&] { EXPECT_TRUE(Exhaust(execution, Always)); });
    ASSERT_EQ(finding.has_value(), !is_sound);
    if (is_sound) continue;
    EXPECT_TRUE(finding->witness.Uses(kReorderings));
    ExpectReplay(execution, *finding);
  }
}

TEST(Exhaustion, DoesNotClaimAProgramThatItCannotFinish) {
  Script script({[] {
    for (unsigned count = 0; count < 5000; ++count) Store(2, 0, count);
  }});
  Execution execution(script);
  execution.Open({});
  EXPECT_FALSE(Exhaust(execution, Always));
}

TEST(Sampling, FailsAWeakCasButNeverAStrongOne) {
  for (const bool is_weak : {false, true}) {
    Script script({[&] {
      if (!Cas(2, 0, 0, 1, is_weak)) scheduler.Fail({Fault::kCrash, "failed"});
    }});
    Execution execution(script);
    const std::optional<Finding> finding = SampleFor(execution, RunRandomly);
    ASSERT_EQ(finding.has_value(), is_weak);
    if (is_weak) ExpectReplay(execution, *finding);
  }
}

// The only bad order stops the first thread at one step of 400.
TEST(Sampling, ReversesARareMeetingAtOnce) {
  Script script({[] {
                   for (unsigned step = 0; step < 399; ++step) Store(10, 2 + step, 1);
                   Store(12, 0, Load(11, 0) + 1);
                 },
                 [] {
                   if (Load(13, 400) == 1) Store(15, 0, Load(14, 0) + 1);
                 }},
                [] {
                  if (*WordAt(0) == 1 && scheduler.fiber(1).site == 15) scheduler.Fail({Fault::kCrash, "lost"});
                });
  Execution execution(script);
  const Strategy in_turn = [](Execution& own, Random& /*random*/) { own.Conclude(); };
  EXPECT_TRUE(SampleFor(execution, in_turn, 24));
}

TEST(Progress, ASpinLockBlocksAndACasLoopDoesNot) {
  const auto locked = [] {
    while (!Cas(2, 0, 0, 1)) {
    }
    Store(3, 0, 0);
  };
  const auto counted = [] {
    for (int seen = Load(2, 0); !Cas(3, 0, seen, seen + 1, /*is_weak=*/true);) seen = Load(2, 0);
  };
  for (const bool has_lock : {true, false}) {
    Script script(std::vector(2, has_lock ? std::function<void()>(locked) : counted));
    script.is_one_call = true;
    Execution execution(script);
    execution.judges_blocking = true;
    const std::optional<Finding> finding = SampleFor(execution, RunAnyStrategy);
    ASSERT_EQ(finding.has_value(), has_lock);
    if (!has_lock) continue;
    EXPECT_EQ(finding->fault, Fault::kBlocking);
    ExpectReplay(execution, *finding);
  }
}

TEST(Progress, ThreadsThatOverwriteEachOthersClaimLivelock) {
  const auto claim = [] {
    const int self = scheduler.self().index + 1;
    do {
      Store(2, 0, self);
    } while (Load(3, 0) != self);
  };
  Script script({claim, claim});
  script.is_one_call = true;
  Execution execution(script);
  const std::optional<Finding> finding = SampleFor(execution, RunPeriodically);
  ASSERT_TRUE(finding);
  EXPECT_EQ(finding->fault, Fault::kLivelock);
  ExpectReplay(execution, *finding);
}

TEST(Progress, ThreadsThatTakeTurnsAreDeadlockedOnlyIfATurnNeverComes) {
  for (const int last_turn : {200, 201}) {
    const auto play = [&] {
      for (int turn = scheduler.self().index; turn <= last_turn; turn += 2) {
        while (Load(2, 0) != turn) {
        }
        if (turn < 200) Store(3, 0, turn + 1);
      }
    };
    Script script({play, play});
    Execution execution(script);
    const std::optional<Finding> finding = SampleFor(execution, RunAnyStrategy, 20);
    ASSERT_EQ(finding.has_value(), last_turn == 201);
    if (finding) EXPECT_EQ(finding->fault, Fault::kDeadlock);
  }
}

}  // namespace
}  // namespace heaphammer::check
