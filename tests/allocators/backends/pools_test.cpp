#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>
#include <thread>

#include "allocators/backends/chunk_pool.h"
#include "allocators/backends/lock_free_pool.h"
#include "allocators/backends/locked_pool.h"
#include "allocators/backends/size_classes.h"

namespace heaphammer {
namespace {

RC_GTEST_PROP(RangePools, EveryByteIsHeldFreeOrReportedLost, (std::uint64_t seed, bool locked)) {
  const Reservation memory(512 * kKiB, Pages::kSmall);
  LockFreePool lock_free_pool(memory.range(), 256);
  LockedPool locked_pool(memory.range(), 256);
  RangePool& pool = locked ? static_cast<RangePool&>(locked_pool) : lock_free_pool;
  std::mt19937_64 random(seed);
  AllocationStats stats;
  std::vector<Range> held;
  std::size_t out_bytes = 0;
  for (int step = 0; step < 300; ++step) {
    const std::size_t least = kWordBytes * (1 + random() % 600);
    const std::size_t most = least + kWordBytes * (random() % 100);
    if (const Range taken = pool.Take(least, most, stats); !taken.empty()) {
      RC_ASSERT(taken.size() >= least && taken.size() < most + 256);
      RC_ASSERT(
          std::ranges::none_of(held, [&](Range other) { return other.begin < taken.end && taken.begin < other.end; }));
      held.push_back(taken);
      out_bytes += taken.size();
    }
    if (!held.empty() && random() % 3 != 0) {
      std::swap(held[random() % held.size()], held.back());
      if (pool.Give(held.back(), stats)) out_bytes -= held.back().size();
      held.pop_back();
    }
  }
  std::size_t hole_bytes = 0;
  std::size_t largest = pool.wilderness().free().size();
  pool.ForEachHole([&](Range hole) {
    hole_bytes += hole.size();
    largest = std::max(largest, hole.size());
  });
  RC_ASSERT(hole_bytes == pool.hole_bytes());
  RC_ASSERT(largest == pool.largest_free_bytes());
  RC_ASSERT(out_bytes + hole_bytes + pool.wilderness().free().size() == memory.range().size());
}

TEST(LockFreePool, MergingJoinsNeighboursGivenInAnyOrder) {
  const Reservation memory(64 * kPageBytes, Pages::kSmall);
  LockFreePool pool(memory.range(), kPageBytes);
  AllocationStats stats;
  std::vector<Range> pages(64);
  for (Range& page : pages) page = pool.Take(kPageBytes, kPageBytes, stats);
  pages.pop_back();
  std::shuffle(pages.begin(), pages.end(), std::mt19937(1));
  for (const Range page : pages) pool.Give(page, stats);
  EXPECT_TRUE(pool.Take(2 * kPageBytes, 2 * kPageBytes, stats).empty());
  EXPECT_EQ(pool.MergeAndTake(60 * kPageBytes, stats).begin, memory.range().begin);
  EXPECT_EQ(pool.hole_bytes(), 3 * kPageBytes);
}

TEST(LockFreePool, AThreadThatIsMergingCausesNoOtherToRunOut) {
  constexpr std::size_t kPages = 2000;
  const Reservation memory(kPages * kPageBytes, Pages::kSmall);
  LockFreePool pool(memory.range(), kPageBytes);
  ChunkPool chunks(pool, memory.range());
  AllocationStats stats;
  Range all = pool.Take(kPages * kPageBytes, kPages * kPageBytes, stats);
  for (; !all.empty(); all.Cut(2 * kPageBytes)) pool.Give({all.begin, all.begin + kPageBytes}, stats);

  std::atomic<int> merges = 0;
  const std::jthread merger([&](const std::stop_token& stop) {
    for (AllocationStats own; !stop.stop_requested(); ++merges) pool.MergeAndTake(2 * kPageBytes, own);
  });
  while (merges < 200) {
    const Range page = chunks.TakePages(kPageBytes, stats);
    ASSERT_FALSE(page.empty());
    pool.Give(page, stats);
  }
}

TEST(LockFreePool, ThreadsThatTakeGiveAndMergeAtOnceShareNoPageAndLoseNone) {
  constexpr std::size_t kPages = 48;
  const Reservation memory(kPages * kPageBytes, Pages::kSmall);
  LockFreePool pool(memory.range(), kPageBytes);
  const auto churn = [&](std::uint8_t thread) {
    std::mt19937 random(thread);
    AllocationStats stats;
    std::array<Range, 4> held;
    for (int step = 0; step < 20'000; ++step) {
      Range& range = held[random() % held.size()];
      for (std::byte* page = range.begin; page != range.end; page += kPageBytes) ASSERT_EQ(*page, std::byte{thread});
      if (!range.empty()) pool.Give(range, stats);
      const std::size_t bytes = (1 + random() % 5) * kPageBytes;
      range = step % 3 == 0   ? pool.Take(bytes, bytes, stats)
              : step % 3 == 1 ? pool.MergeAndTake(bytes, stats)
                              : pool.TakeByAddress(bytes, stats);
      for (std::byte* page = range.begin; page != range.end; page += kPageBytes) *page = std::byte{thread};
    }
    for (const Range range : held) {
      if (!range.empty()) pool.Give(range, stats);
    }
  };
  {
    const std::array threads = {std::jthread(churn, 1), std::jthread(churn, 2), std::jthread(churn, 3)};
  }
  AllocationStats stats;
  EXPECT_TRUE(pool.MergeAndTake((kPages + 1) * kPageBytes, stats).empty());
  EXPECT_EQ(pool.wilderness().free().size(), kPages * kPageBytes);
  EXPECT_EQ(pool.hole_bytes(), 0);
}

TEST(SizeClasses, EachSizeGetsTheSmallestClassAndWastesUnderAFifth) {
  for (std::size_t bytes = kWordBytes; bytes <= kLargestClassBytes; bytes += kWordBytes) {
    const std::size_t index = SizeClassOf(bytes);
    ASSERT_GE(kSizeClasses[index].block_bytes, bytes);
    ASSERT_TRUE(index == 0 || kSizeClasses[index - 1].block_bytes < bytes);
    ASSERT_LT(kSizeClasses[index].block_bytes - bytes, kSizeClasses[index].block_bytes / 5 + 1);
  }
}

}  // namespace
}  // namespace heaphammer
