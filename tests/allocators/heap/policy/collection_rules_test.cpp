#include "allocators/heap/policy/collection_rules.h"

#include <gtest/gtest.h>

namespace heaphammer {
namespace {

TEST(CollectionRules, TheGuaranteeHoldsBySizeByAverageOrByForecast) {
  struct Row {
    const char* why;
    std::size_t largest_free, average, forecast, to_extent;
    bool holds;
  };
  // 100 bytes are young, and the to-space takes 10.
  for (const Row& row : std::initializer_list<Row>{{"old has room for all that is young", 100, 500, SIZE_MAX, 0, true},
                                                   {"it is one byte short", 99, 500, SIZE_MAX, 0, false},
                                                   {"it has room for the average", 40, 40, SIZE_MAX, 0, true},
                                                   {"it has not", 39, 40, SIZE_MAX, 0, false},
                                                   {"it has room for what the forecast overflows", 20, 40, 30, 0, true},
                                                   {"it has not that either", 19, 40, 30, 0, false},
                                                   {"the to-space holds objects", 1000, 0, 0, 8, false}}) {
    const HeapUsage usage = {{.used_bytes = 90}, {.used_bytes = 10}, {row.to_extent, 10, row.to_extent}, {}};
    EXPECT_EQ(TestGuarantee(usage, row.largest_free, row.average, {.forecast_bytes = row.forecast}).holds(), row.holds)
        << row.why;
  }
}

TEST(CollectionRules, ASweepIsTriedUnlessOnlyACompactionCanHelp) {
  using enum CollectionCause;
  struct Row {
    CollectionCause cause;
    bool follows_sweep;
    std::size_t to_extent;
    bool sweeps;
  };
  for (const Row& row : std::initializer_list<Row>{{kAllocationFailure, false, 0, true},
                                                   {kAllocationFailure, true, 0, true},
                                                   {kAllocationFailure, false, 8, false},
                                                   {kExplicit, true, 0, true},
                                                   {kOldGrowth, false, 0, true},
                                                   {kGuaranteeRefused, false, 0, true},
                                                   {kGuaranteeRefused, true, 0, false},
                                                   {kPromotionFailure, false, 0, false},
                                                   {kIdle, false, 0, false},
                                                   {kLastDitch, false, 0, false}}) {
    Collection collection = {.cause = row.cause};
    collection.before.to.extent_bytes = row.to_extent;
    EXPECT_EQ(MaySweep(collection, row.follows_sweep), row.sweeps)
        << static_cast<int>(row.cause) << ' ' << row.follows_sweep << ' ' << row.to_extent;
  }
}

TEST(CollectionRules, ASweepSufficesIfItLeavesRoomForTheSurvivorsEdenAndTheWaitingObject) {
  using enum SweepVerdict;
  struct Row {
    const char* why;
    bool elastic;
    std::size_t old_extent, live_young, pretenured_bytes;
    SweepVerdict verdict;
    double pretenured_share = 0;
  };
  // Of a heap of 1000 bytes, old has 600, with 400 alive and no hole over 50. The to-space has 100.
  for (const Row& row :
       std::initializer_list<Row>{{"the survivors just fit", false, 600, 200, 0, kSuffices},
                                  {"they do not", false, 600, 201, 0, kTooLittleRoom},
                                  {"an elastic to-space takes the rest", true, 600, 300, 0, kSuffices},
                                  {"it cannot", true, 600, 301, 0, kTooLittleRoom},
                                  {"a third of the free memory lies beyond old", true, 800, 0, 0, kSuffices},
                                  {"less does", true, 801, 0, 0, kStarvesEden},
                                  {"Eden needs half as much", true, 900, 0, 0, kSuffices, 0.5},
                                  {"it has not even that", true, 901, 0, 0, kStarvesEden, 0.5},
                                  {"the waiting object fits a hole", false, 600, 0, 50, kSuffices},
                                  {"it fits only the holes together", false, 600, 0, 51, kFragmented},
                                  {"it fits not even those", false, 600, 0, 201, kTooLittleRoom},
                                  {"an elastic old can grow for it", true, 600, 0, 400, kSuffices}}) {
    const Collection collection = {.pending_bytes = row.pretenured_bytes,
                                   .pretenured = row.pretenured_bytes != 0,
                                   .live = MarkResult{.old_bytes = 400, .young_bytes = row.live_young}};
    const HeapUsage swept = {{}, {}, {.capacity_bytes = 100}, {400, 600, row.old_extent}};
    const SpacePlan plan = {
        .resident_limit_bytes = 1000, .elastic = row.elastic, .pretenured_share = row.pretenured_share};
    EXPECT_EQ(JudgeSweep(collection, swept, 50, plan), row.verdict) << row.why;
  }
}

}  // namespace
}  // namespace heaphammer
