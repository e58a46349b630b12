#include "allocators/heap/policy/tenuring_policy.h"

#include <gtest/gtest.h>

#include "allocators/heap/policy/soft_policy.h"

namespace heaphammer {
namespace {

TEST(TenuringPolicy, DynamicAgeSumsTheAgesInHotSpotButNotInTheTextbook) {
  struct Row {
    AgeTable ages;  // Against a target of 50 bytes.
    unsigned most, hotspot, textbook;
  };
  for (const Row& row : std::initializer_list<Row>{{{0, 50}, 15, 15, 15},
                                                   {{0, 51}, 15, 1, 1},
                                                   {{0, 30, 30, 51}, 15, 2, 3},
                                                   {{0, 20, 20, 20}, 15, 3, 15},
                                                   {{0, 0, 0, 0, 99}, 2, 2, 2},
                                                   {{0, 99}, 0, 0, 0}}) {
    for (const Policy policy : {Policy::kHotSpot, Policy::kTextbook}) {
      TenuringPolicy tenuring({.policy = policy, .max_tenuring_threshold = row.most});
      tenuring.AdjustThreshold(row.ages, 100);
      const unsigned threshold = policy == Policy::kHotSpot ? row.hotspot : row.textbook;
      EXPECT_EQ(tenuring.tenuring().threshold, threshold) << testing::PrintToString(row.ages);
      tenuring.Postpone(1);
      EXPECT_EQ(tenuring.tenuring().threshold, std::min(threshold + 1, row.most));
    }
  }
}

TEST(TenuringPolicy, TheGuaranteePadsItsAverageAndCountsRefusalsInHotSpotButNotInTheTextbook) {
  constexpr std::size_t kRefusal = SIZE_MAX;
  struct Row {
    std::vector<std::size_t> promotions;
    std::size_t hotspot, textbook;
  };
  for (const Row& row : std::initializer_list<Row>{
           {{}, 0, 0}, {{40}, 40, 40}, {{0, 40}, 50, 20}, {{40, kRefusal}, 20, 40}, {{40, 40, 40}, 40, 40}}) {
    for (const Policy policy : {Policy::kHotSpot, Policy::kTextbook}) {
      TenuringPolicy tenuring({.policy = policy});
      for (const std::size_t bytes : row.promotions) {
        bytes == kRefusal ? tenuring.SampleRefusal() : tenuring.SamplePromotion(bytes);
      }
      EXPECT_EQ(tenuring.expected_promotion_bytes(), policy == Policy::kHotSpot ? row.hotspot : row.textbook)
          << testing::PrintToString(row.promotions);
    }
  }
}

TEST(SoftPolicy, AReferenceHoldsForSoLongForEachWholeFreeMiB) {
  struct Row {
    unsigned ms_per_mib;
    std::size_t free_bytes;
    std::int64_t expiry_ms;
  };
  for (const Row& row : std::initializer_list<Row>{
           {1000, 3 * kMiB, 2000}, {1000, kMiB - 1, 5000}, {0, kGiB, 5000}, {1000, 8 * kMiB, -3000}}) {
    SoftPolicy soft(row.ms_per_mib, /*start_ns=*/1'000'000'000);
    soft.Tick(6'000'000'000, row.free_bytes);
    EXPECT_EQ(soft.clock_ms(), 5000);
    EXPECT_EQ(soft.expiry_ms(), row.expiry_ms);
  }
}

}  // namespace
}  // namespace heaphammer
