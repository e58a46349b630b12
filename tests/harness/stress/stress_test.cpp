#include "harness/stress/stress.h"

#include <gmock/gmock.h>

#include <sstream>

#include "harness/stress/round.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;

class RandomGraphs : public testing::TestWithParam<std::size_t> {};

TEST_P(RandomGraphs, MatchTheirModelThroughThousandsOfCollections) {
  ReserveThreads(8);
  const HeapOptions base = {.backend = std::string(BuiltInBackends()[GetParam()].name)};
  RoundTotals totals;
  for (std::uint64_t seed = 1000 * GetParam(); totals.minor_collections + totals.full_collections < 2000; ++seed) {
    const HeapOptions options = RandomOptions(base, seed);
    SCOPED_TRACE(DescribeOptions(options));
    totals += RunRound(options, 4, seed);
  }
  EXPECT_GT(totals.full_collections, 0);
  EXPECT_GT(totals.shared_collections, 0);
  EXPECT_GT(totals.promotion_failures, 0);
}

INSTANTIATE_TEST_SUITE_P(Stress, RandomGraphs, testing::Range<std::size_t>(0, BuiltInBackends().size()));

// The budget is only a ceiling: the child stops at its first finding.
std::string FindingWith(PlantedFault fault) {
  std::ostringstream out;
  EXPECT_EQ(Stress({.backends = {"tlab"}, .budget = std::chrono::seconds(100), .seed = 1, .fault = fault}, out),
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

TEST(Stress, PassesASoundHeapAndRefusesBadInput) {
  std::ostringstream out;
  EXPECT_EQ(Stress({.backends = {"cas-bump"}, .budget = std::chrono::milliseconds(1)}, out), ExitStatus::kFine);
  EXPECT_THAT(out.str(), HasSubstr("clean: "));
  EXPECT_THROW(Stress({.backends = {"jemalloc"}}, out), std::invalid_argument);
  EXPECT_THROW(Stress({.threads = 0}, out), std::invalid_argument);
}

}  // namespace
}  // namespace heaphammer
