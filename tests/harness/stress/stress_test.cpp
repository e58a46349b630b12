#include "harness/stress/stress.h"

#include <gmock/gmock.h>

#include <sstream>

#include "allocators/heap/diagnostics/object_graph.h"
#include "harness/stress/ballast.h"
#include "harness/stress/round.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

class RandomGraphs : public testing::TestWithParam<std::size_t> {};

TEST_P(RandomGraphs, MatchTheirModelThroughManyCollections) {
  ReserveThreads(8);
  const HeapOptions base = {.backend = std::string(BuiltInBackends()[GetParam()].name)};
  RoundTotals totals;
  OperationCount progress = 0;
  // A sanitizer makes each collection five to ten times as slow.
  constexpr std::uint64_t kCollections = kChecked ? 400 : 2000;
  const auto is_enough = [&] {
    return totals.minor_collections + totals.full_collections >= kCollections && totals.full_collections > 0 &&
           totals.shared_collections > 0 && totals.promotion_failures > 0;
  };
  for (std::uint64_t round = 0; round < 200 && !is_enough(); ++round) {
    const std::uint64_t seed = 1000 * GetParam() + round;
    if (IsLargeRound(seed)) continue;
    const HeapOptions options = RandomOptions(base, seed);
    SCOPED_TRACE(DescribeOptions(options));
    totals += RunRound(options, 4, seed, progress);
  }
  EXPECT_GE(totals.minor_collections + totals.full_collections, kCollections);
  EXPECT_GT(totals.full_collections, 0);
  EXPECT_GT(totals.shared_collections, 0);
  EXPECT_GT(totals.promotion_failures, 0);
}

INSTANTIATE_TEST_SUITE_P(Stress, RandomGraphs, testing::Range<std::size_t>(0, BuiltInBackends().size()));

TEST(Stress, LargeRoundsReachEdensGrowthAndPagesReturnedInMidCompaction) {
  ReserveThreads(8);
  RoundTotals totals;
  OperationCount progress = 0;
  for (std::uint64_t seed = 0; seed < 1000 && (totals.eden_growths == 0 || totals.page_returns == 0); ++seed) {
    if (IsLargeRound(seed)) totals += RunRound(RandomOptions({}, seed), 4, seed, progress);
  }
  EXPECT_GT(totals.eden_growths, 0);
  EXPECT_GT(totals.page_returns, 0);
  EXPECT_EQ(progress, totals.operations);
}

TEST(Stress, BallastShowsALostPage) {
  Heap heap({.heap_bytes = 8 * kMiB, .young_bytes = 4 * kMiB});
  Mutator mutator(heap);
  std::mt19937_64 random(1);
  Ballast ballast(mutator, kMiB);
  for (int step = 0; step < 16; ++step) ballast.Step(mutator, random);
  ballast.CheckAll(mutator);
  // The largest array is cleared but for its first page, which has its header.
  heap.Inspect([](const HeapView& view) {
    Range largest;
    ForEachEdge(view, view.Roots().front().object, [&](const Edge& edge) {
      std::byte* const array = view.model().AddressOf(edge.target);
      const std::size_t bytes = view.model().SizeOf(array, view.model().ShapeOf(array));
      if (bytes > largest.size()) largest = {array, array + bytes};
    });
    std::fill(largest.begin + kPageBytes, largest.end, std::byte{0});
  });
  EXPECT_THROW(ballast.CheckAll(mutator), Mismatch);
}

// The budget is only a ceiling: the child stops at its first finding.
std::string FindingWith(PlantedFault fault, std::uint64_t seed = 1) {
  std::ostringstream out;
  EXPECT_EQ(Stress({.backends = {"tlab"}, .budget = std::chrono::seconds(100), .seed = seed, .fault = fault}, out),
            ExitStatus::kFinding);
  EXPECT_THAT(out.str(), HasSubstr("heaphammer stress --backend tlab --threads 4 --seed "));
  return out.str();
}

TEST(Stress, CatchesADroppedBarrier) {
  EXPECT_THAT(FindingWith(PlantedFault::kDroppedBarrier), HasSubstr("card is clean"));
}

TEST(Stress, CatchesAMissedRoot) {
  EXPECT_THAT(FindingWith(PlantedFault::kMissedRoot), HasSubstr("reached from a root"));
}

// What gives it away first depends on the schedule.
TEST(Stress, CatchesARacyForwardingInstall) {
  EXPECT_THAT(FindingWith(PlantedFault::kRacyForwarding), HasSubstr("FAILED"));
}

TEST(Stress, CatchesAnOutOfMemoryErrorWithRoomToSpare) {
  constexpr std::uint64_t kLargeRound = 15;
  ASSERT_TRUE(IsLargeRound(kLargeRound));
  EXPECT_THAT(FindingWith(PlantedFault::kLostRoom, kLargeRound), HasSubstr("out of memory, though"));
}

TEST(Stress, CatchesALostWakeupByItsLackOfProgress) {
  std::ostringstream out;
  EXPECT_EQ(
      Stress({.backends = {"tlab"}, .patience = std::chrono::milliseconds(500), .fault = PlantedFault::kLostWakeup},
             out),
      ExitStatus::kFinding);
  EXPECT_THAT(out.str(), HasSubstr("FAILED: no thread finished an operation for 0.5 s"));
}

TEST(Stress, PassesASoundHeapAndRefusesBadInput) {
  std::ostringstream out;
  EXPECT_EQ(Stress({.backends = {"cas-bump"}, .budget = std::chrono::milliseconds(1)}, out), ExitStatus::kFine);
  EXPECT_THAT(out.str(), HasSubstr("clean: "));
  EXPECT_THROW(Stress({.backends = {"jemalloc"}}, out), std::invalid_argument);
  EXPECT_THROW(Stress({.threads = 0}, out), std::invalid_argument);
}

}  // namespace
}  // namespace heaphammer
