#include "tests/harness/check/rc11_oracle.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace heaphammer::check::rc11 {
namespace {

using Order = std::memory_order;

constexpr Order kRelaxed = std::memory_order_relaxed;
constexpr Order kAcquire = std::memory_order_acquire;
constexpr Order kRelease = std::memory_order_release;
constexpr Order kAcqRel = std::memory_order_acq_rel;
constexpr Order kSeqCst = std::memory_order_seq_cst;
constexpr int kX = 0;
constexpr int kY = 1;

Instruction Load(int variable, Order order = kRelaxed) { return {Operation::kLoad, variable, order}; }
Instruction Store(int variable, int value, Order order = kRelaxed) {
  return {Operation::kStore, variable, order, value};
}
Instruction Add(int variable, int value, Order order = kRelaxed) {
  return {Operation::kFetchAdd, variable, order, value};
}
Instruction Cas(int variable, int expected, int value, Order order = kRelaxed, Order failure_order = kRelaxed) {
  return {Operation::kCas, variable, order, value, expected, failure_order};
}
Instruction Fence(Order order) { return {Operation::kFence, 0, order}; }

bool Allows(const std::vector<std::vector<Instruction>>& threads, const Outcome& outcome) {
  return AllowedOutcomes({static_cast<int>(outcome.finals.size()), threads}).contains(outcome);
}

TEST(Rc11Oracle, ForbidsStoreBufferingOnlyWhenEveryAccessIsSeqCst) {
  const auto allowed = [](Order store, Order load) {
    return Allows({{Store(kX, 1, store), Load(kY, load)}, {Store(kY, 1, kSeqCst), Load(kX, kSeqCst)}},
                  {{0, 0}, {1, 1}});
  };
  EXPECT_TRUE(allowed(kRelease, kSeqCst));
  EXPECT_TRUE(allowed(kSeqCst, kAcquire));
  EXPECT_FALSE(allowed(kSeqCst, kSeqCst));
}

TEST(Rc11Oracle, ForbidsStoreBufferingAcrossSeqCstFences) {
  const auto allowed = [](Order fence, const std::vector<Instruction>& other) {
    return Allows({{Store(kX, 1), Fence(fence), Load(kY)}, other}, {{0, 0}, {1, 1}});
  };
  EXPECT_FALSE(allowed(kSeqCst, {Store(kY, 1), Fence(kSeqCst), Load(kX)}));
  EXPECT_FALSE(allowed(kSeqCst, {Store(kY, 1, kSeqCst), Load(kX, kSeqCst)}));
  EXPECT_TRUE(allowed(kAcqRel, {Store(kY, 1), Fence(kSeqCst), Load(kX)}));
  EXPECT_TRUE(allowed(kSeqCst, {Store(kY, 1), Load(kX)}));
}

TEST(Rc11Oracle, PassesAMessageOnlyFromAReleaseToAnAcquire) {
  const auto stale = [](Order store, Order load) {
    return Allows({{Store(kX, 1), Store(kY, 1, store)}, {Load(kY, load), Load(kX)}}, {{1, 0}, {1, 1}});
  };
  EXPECT_TRUE(stale(kRelaxed, kAcquire));
  EXPECT_TRUE(stale(kRelease, kRelaxed));
  EXPECT_FALSE(stale(kRelease, kAcquire));
}

TEST(Rc11Oracle, PassesAMessageBetweenFences) {
  const auto stale = [](Order writer, Order reader) {
    return Allows({{Store(kX, 1), Fence(writer), Store(kY, 1)}, {Load(kY), Fence(reader), Load(kX)}}, {{1, 0}, {1, 1}});
  };
  EXPECT_FALSE(stale(kRelease, kAcquire));
  EXPECT_TRUE(stale(kAcquire, kAcquire));
  EXPECT_TRUE(stale(kRelease, kRelease));
}

TEST(Rc11Oracle, ForbidsLoadBuffering) {
  EXPECT_FALSE(Allows({{Load(kX), Store(kY, 1)}, {Load(kY), Store(kX, 1)}}, {{1, 1}, {1, 1}}));
}

TEST(Rc11Oracle, LetsReadersDisagreeOnIndependentWritesUnlessTheyAreSeqCst) {
  const auto disagree = [](Order store, Order load, Order fence) {
    return Allows({{Store(kX, 1, store)},
                   {Store(kY, 1, store)},
                   {Load(kX, load), Fence(fence), Load(kY, load)},
                   {Load(kY, load), Fence(fence), Load(kX, load)}},
                  {{1, 0, 1, 0}, {1, 1}});
  };
  EXPECT_TRUE(disagree(kRelease, kAcquire, kAcqRel));
  EXPECT_TRUE(disagree(kRelease, kSeqCst, kAcqRel));
  EXPECT_FALSE(disagree(kSeqCst, kSeqCst, kAcqRel));
  EXPECT_FALSE(disagree(kRelaxed, kRelaxed, kSeqCst));
}

TEST(Rc11Oracle, LetsBothFirstStoresWinUnlessTheyAreSeqCst) {
  const auto allowed = [](Order order) {
    return Allows({{Store(kX, 1, order), Store(kY, 2, order)}, {Store(kY, 1, order), Store(kX, 2, order)}},
                  {{}, {1, 1}});
  };
  EXPECT_TRUE(allowed(kRelease));
  EXPECT_FALSE(allowed(kSeqCst));
}

TEST(Rc11Oracle, KeepsReadToWriteCausalityOnlyWithSeqCstFences) {
  const auto broken = [](Order fence) {
    return Allows({{Store(kX, 1)}, {Load(kX), Fence(fence), Load(kY)}, {Store(kY, 1), Fence(kSeqCst), Load(kX)}},
                  {{1, 0, 0}, {1, 1}});
  };
  EXPECT_TRUE(broken(kAcqRel));
  EXPECT_FALSE(broken(kSeqCst));
}

// C++11 forbade this outcome, although its usual compilation for Power gave it.
TEST(Rc11Oracle, DoesNotOrderSeqCstAccessesByEveryHappensBefore) {
  const auto allowed = [](Order first_load) {
    return Allows({{Store(kX, 1, kSeqCst)},
                   {Load(kX, first_load), Load(kY, kSeqCst)},
                   {Store(kY, 1, kSeqCst), Load(kX, kSeqCst)}},
                  {{1, 0, 0}, {1, 1}});
  };
  EXPECT_TRUE(allowed(kAcquire));
  EXPECT_FALSE(allowed(kSeqCst));
}

TEST(Rc11Oracle, ContinuesAReleaseSequenceOnlyThroughReadModifyWrites) {
  const std::vector<Instruction> reader = {Load(kY, kAcquire), Load(kX)};
  EXPECT_FALSE(Allows({{Store(kX, 1), Store(kY, 1, kRelease)}, {Add(kY, 2)}, reader}, {{1, 3, 0}, {1, 3}}));
  EXPECT_TRUE(Allows({{Store(kX, 1), Store(kY, 1, kRelease), Store(kY, 3)}, reader}, {{3, 0}, {1, 3}}));
}

TEST(Rc11Oracle, GivesAFailedCasItsFailureOrder) {
  const auto stale = [](Order order, Order failure_order) {
    return Allows({{Store(kX, 1), Store(kY, 1, kRelease)}, {Cas(kY, 7, 2, order, failure_order), Load(kX)}},
                  {{1, 0}, {1, 1}});
  };
  EXPECT_TRUE(stale(kAcquire, kRelaxed));
  EXPECT_FALSE(stale(kRelaxed, kAcquire));
}

TEST(Rc11Oracle, LetsACasFailOnAnOldValue) {
  EXPECT_TRUE(Allows({{Store(kX, 1), Store(kY, 1)}, {Load(kY), Cas(kX, 1, 2)}}, {{1, 0}, {1, 1}}));
}

TEST(Rc11Oracle, KeepsReadModifyWritesAtomic) {
  EXPECT_THAT(AllowedOutcomes({1, {{Add(kX, 1)}, {Cas(kX, 0, 2)}}}),
              testing::ElementsAre(Outcome{{0, 1}, {1}}, Outcome{{2, 0}, {3}}));
}

TEST(Rc11Oracle, KeepsEachVariableCoherent) {
  EXPECT_FALSE(Allows({{Store(kX, 1), Store(kX, 2)}, {Load(kX), Load(kX)}}, {{2, 1}, {2}}));
}

TEST(Rc11Oracle, AllowsEveryInterleavingAndOftenMore) {
  constexpr int kPrograms = 200;
  int weak = 0;
  for (int seed = 0; seed < kPrograms; ++seed) {
    const Litmus litmus = DrawLitmus(seed);
    const std::set<Outcome> allowed = AllowedOutcomes(litmus);
    const std::set<Outcome> interleaved = SequentiallyConsistentOutcomes(litmus);
    ASSERT_TRUE(std::ranges::includes(allowed, interleaved)) << ToText(litmus);
    weak += allowed != interleaved ? 1 : 0;
  }
  EXPECT_GT(weak, kPrograms / 4);
}

TEST(Rc11Oracle, AllowsOnlyInterleavingsWhenEverythingIsSeqCst) {
  for (int seed = 0; seed < 200; ++seed) {
    Litmus litmus = DrawLitmus(seed);
    for (std::vector<Instruction>& thread : litmus.threads) {
      for (Instruction& instruction : thread) instruction.order = instruction.failure_order = kSeqCst;
    }
    ASSERT_EQ(AllowedOutcomes(litmus), SequentiallyConsistentOutcomes(litmus)) << ToText(litmus);
  }
}

TEST(Rc11Oracle, NamesTheReadsOfAProgramAndOfItsOutcomeAlike) {
  EXPECT_EQ(ToText(Litmus{2, {{Store(kX, 1), Fence(kSeqCst), Load(kY)}, {Cas(kY, 0, 2, kAcqRel, kAcquire)}}}),
            "thread 0: x.store(1, relaxed); fence(seq_cst); r0 = y.load(relaxed);\n"
            "thread 1: r1 = y.cas(0 -> 2, acq_rel, acquire);\n");
  EXPECT_EQ(ToText(Outcome{{2, 0}, {1, 2}}), "r0=2 r1=0 x=1 y=2");
}

}  // namespace
}  // namespace heaphammer::check::rc11
