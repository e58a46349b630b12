#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "allocators/heap/policy/sizing.h"

namespace heaphammer {
namespace {

SpaceUsage Holding(std::size_t bytes) { return {bytes, bytes, bytes}; }

std::size_t SizeOf(const SpacePlan& plan) { return plan.eden_bytes + plan.from_bytes + plan.to_bytes + plan.old_bytes; }

// A policy, and a heap that is only numbers. Each collection finds Eden full. For each byte, the program takes 0.2 ns
// to allocate, a scavenge 0.2 ns to copy, and a full collection 0.5 ns.
struct SizedHeap {
  explicit SizedHeap(const HeapOptions& options, const Processor& processor = {2, {32 * kMiB, 2}})
      : sizing(Sizing::Make(options, processor)), plan(sizing->Plan({}, {})) {}

  // `fresh_bytes` of Eden survive, and `lasting_bytes` of the from-space, which are promoted.
  void Minor(std::size_t fresh_bytes, std::size_t lasting_bytes = 0, Demand demand = {}) {
    Collection collection = Begin(CollectionKind::kMinor, (fresh_bytes + lasting_bytes) / 5);
    collection.scavenge.emplace().ages[1] = fresh_bytes;
    collection.scavenge->tenured_bytes = lasting_bytes;
    End(collection, fresh_bytes, usage.old.used_bytes + lasting_bytes, demand);
  }

  void Full(std::size_t old_bytes, std::size_t young_bytes, CollectionCause cause = CollectionCause::kOldGrowth) {
    Collection collection = Begin(CollectionKind::kFull, (old_bytes + young_bytes) / 2);
    collection.cause = cause;
    collection.live = {.old_bytes = old_bytes, .young_bytes = young_bytes};
    End(collection, 0, old_bytes + young_bytes, {});
  }

  // Runs a program that keeps the last `window_bytes` that it made, and returns the share of time spent collecting.
  double RunQueue(std::size_t window_bytes, std::size_t total_bytes) {
    const std::uint64_t start_ns = now_ns;
    collecting_ns = 0;
    for (std::size_t made_bytes = 0; made_bytes < total_bytes;) {
      made_bytes += plan.eden_bytes;
      const std::size_t live_bytes = std::min(window_bytes, made_bytes);
      const std::size_t fresh_bytes = std::min(live_bytes, plan.eden_bytes);
      const std::size_t young_bytes = std::min(live_bytes, plan.eden_bytes + usage.from.used_bytes);
      const bool fits = young_bytes <= plan.to_bytes + plan.old_bytes - usage.old.used_bytes;
      if (plan.full_next || !fits) {
        Full(live_bytes - young_bytes, young_bytes);
      } else {
        const std::size_t kept_bytes = std::min(fresh_bytes, plan.to_bytes);
        Minor(kept_bytes, young_bytes - kept_bytes);
      }
    }
    return static_cast<double>(collecting_ns) / static_cast<double>(now_ns - start_ns);
  }

  Collection Begin(CollectionKind kind, std::uint64_t duration_ns) {
    usage.eden = Holding(plan.eden_bytes);
    const std::uint64_t start_ns = now_ns + plan.eden_bytes / 5;
    now_ns = start_ns + duration_ns;
    collecting_ns += duration_ns;
    return {.kind = kind, .start_ns = start_ns, .duration_ns = duration_ns, .before = usage, .threshold_used = 1};
  }

  void End(Collection& collection, std::size_t from_bytes, std::size_t old_bytes, Demand demand) {
    collection.after = usage = {{}, Holding(from_bytes), {}, Holding(old_bytes)};
    sizing->Observe(collection);
    plan = sizing->Plan(usage, demand);
  }

  std::unique_ptr<Sizing> sizing;
  SpacePlan plan;
  HeapUsage usage{};
  std::uint64_t now_ns = 0;
  std::uint64_t collecting_ns = 0;
};

TEST(SizingPolicy, FixedSizesNeverChange) {
  SizedHeap heap({.heap_bytes = 20 * kMiB, .young_bytes = 10 * kMiB});
  heap.Minor(kMiB);
  heap.Full(9 * kMiB, kMiB);
  const SpacePlan& plan = heap.plan;
  EXPECT_EQ((std::array{plan.eden_bytes, plan.from_bytes, plan.to_bytes, plan.old_bytes, plan.nominal_survivor_bytes}),
            (std::array{8 * kMiB, kMiB, kMiB, 10 * kMiB, kMiB}));
  EXPECT_FALSE(plan.elastic || plan.tenuring_delay != 0 || plan.full_next);
}

TEST(SizingPolicy, WhileNothingSurvivesEdenFollowsTheCacheAndTheThreads) {
  struct Row {
    const char* why;
    std::size_t cores, cache_mib, sharing_cores, mutators, eden_mib;
  };
  for (const Row& row : std::initializer_list<Row>{{"a quarter of the cache", 8, 16, 8, 1, 4},
                                                   {"as much again for a second thread", 8, 16, 8, 2, 8},
                                                   {"but half the cache for all", 8, 32, 8, 4, 16},
                                                   {"of each cache", 16, 32, 8, 8, 32},
                                                   {"nothing for threads beyond the cores", 2, 32, 2, 9, 16},
                                                   {"at least 2 MiB each", 4, 2, 4, 4, 8},
                                                   {"at most 8 MiB each", 8, 300, 8, 1, 8}}) {
    SizedHeap heap({}, {row.cores, {row.cache_mib * kMiB, row.sharing_cores}});
    heap.Minor(0, 0, {row.mutators});
    EXPECT_EQ(heap.plan.eden_bytes, row.eden_mib * kMiB) << row.why;
  }
}

TEST(SizingPolicy, EdenLeavesTheCacheOnceATwelfthOfItSurvives) {
  for (const auto& [survived_kib, cached] : {std::pair{680U, true}, {700U, false}}) {
    SizedHeap heap({});
    heap.Minor(survived_kib * kKiB);
    EXPECT_EQ(heap.plan.eden_bytes == 8 * kMiB, cached) << survived_kib;
  }
}

TEST(SizingPolicy, RootsCountAsWork) {
  SizedHeap heap({});
  Collection collection = heap.Begin(CollectionKind::kMinor, 1'000'000);
  collection.scavenge.emplace().roots = 1'000'000;
  heap.End(collection, 0, 0, {});
  EXPECT_GT(heap.plan.eden_bytes, 8 * kMiB);
}

TEST(SizingPolicy, TenuringIsPostponedWhileMostSurvivorsDieBeforeTheNextCollection) {
  for (const auto& [lasting_kib, delay] : {std::pair{124U, 15U}, {126U, 1U}, {499U, 1U}, {501U, 0U}, {1000U, 0U}}) {
    SizedHeap heap({});
    heap.Minor(1000 * kKiB);
    heap.Minor(1000 * kKiB, lasting_kib * kKiB);
    EXPECT_EQ(heap.plan.tenuring_delay, delay) << lasting_kib;
  }
}

TEST(SizingPolicy, TheHeapGrowsOnlyAsFarAsCollectingHasPaidForThePages) {
  SizedHeap heap({});
  heap.sizing->ObservePageFaults(kMiB, 5 * kMiB);  // Ten times what a full collection costs.
  heap.Full(0, 30 * kMiB);
  EXPECT_EQ(SizeOf(heap.plan), (40 + 2 * 30 + 4) * kMiB);
  for (int count = 0; count < 30; ++count) heap.Full(0, 30 * kMiB);
  EXPECT_EQ(SizeOf(heap.plan), (40 + 144) * kMiB);
}

TEST(SizingPolicy, TheHeapShrinksSlowlyAfterAPeakAndAtOnceWhenIdleButNotBelowItsLeastSize) {
  SizedHeap heap({.initial_heap_bytes = 64 * kMiB});
  EXPECT_EQ(SizeOf(heap.plan), 64 * kMiB);
  heap.Full(0, 50 * kMiB);
  const std::size_t peak_bytes = SizeOf(heap.plan);
  heap.Full(0, 0, CollectionCause::kExplicit);
  EXPECT_EQ(SizeOf(heap.plan), peak_bytes);
  heap.Full(0, 0);
  EXPECT_TRUE(SizeOf(heap.plan) < peak_bytes && SizeOf(heap.plan) > peak_bytes / 10 * 9);
  heap.Full(0, 0, CollectionCause::kIdle);
  EXPECT_EQ(SizeOf(heap.plan), 64 * kMiB);
}

TEST(SizingPolicy, ATightHeapMakesOnlyFullCollectionsUntilLittleSurvives) {
  SizedHeap heap({.heap_bytes = 64 * kMiB});
  heap.RunQueue(28 * kMiB, kGiB);
  EXPECT_TRUE(heap.plan.full_next);
  EXPECT_EQ(heap.plan.eden_bytes, 36 * kMiB);
  heap.Full(28 * kMiB, 0);
  EXPECT_FALSE(heap.plan.full_next);
}

TEST(SizingPolicy, AScavengeThatCopiesMoreThanIsAliveIsNotRepeatedSoon) {
  for (const auto& [copied_mib, fulls] : {std::pair{40U, 0}, {50U, 9}}) {
    SizedHeap heap({});
    heap.RunQueue(40 * kMiB, 4 * kGiB);
    heap.Full(0, 40 * kMiB, CollectionCause::kExplicit);
    heap.Minor(copied_mib * kMiB);
    int count = 0;
    for (; heap.plan.full_next && count < 9; ++count) heap.Full(0, 40 * kMiB);
    EXPECT_EQ(count, fulls) << copied_mib;
  }
}

TEST(SizingPolicy, AFullCollectionKeepsYoungWhatWillSoonDieButNotWhatIsBeingBuilt) {
  SizedHeap heap({});
  heap.Full(0, 30 * kMiB);
  const auto keeps = [&](std::size_t young_bytes, CollectionCause cause) {
    Collection marked = heap.Begin(CollectionKind::kFull, 0);
    marked.cause = cause;
    marked.live = {.young_bytes = young_bytes};
    return heap.sizing->KeepsYoung(marked);
  };
  EXPECT_TRUE(keeps(10 * kMiB, CollectionCause::kOldGrowth));
  EXPECT_FALSE(keeps(heap.plan.eden_bytes, CollectionCause::kOldGrowth));
  EXPECT_FALSE(keeps(10 * kMiB, CollectionCause::kExplicit));
}

std::size_t Mebibytes(std::size_t least, std::size_t most) {
  return kMiB * *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

RC_GTEST_PROP(SizingPolicy, MoreHeapIsNeverMuchSlowerAndTheSizeFollowsTheLiveData, ()) {
  const std::size_t live_bytes = Mebibytes(1, 200);
  const std::size_t less_bytes = 2 * (live_bytes + Mebibytes(1, 300));
  SizedHeap less({.heap_bytes = less_bytes});
  SizedHeap more({.heap_bytes = less_bytes + 2 * Mebibytes(1, 4000)});
  const std::size_t total_bytes = 2000 * live_bytes;
  RC_ASSERT(more.RunQueue(live_bytes, total_bytes) <= less.RunQueue(live_bytes, total_bytes) + 0.02);
  RC_ASSERT(SizeOf(more.plan) + more.plan.overdraft_bytes <= 5 * live_bytes + 54 * kMiB);
}

// The survivors that would use an overdraft may be garbage that dead old objects keep.
RC_GTEST_PROP(SizingPolicy, AnOverdraftKeepsWithinTheBoundOfTheLiveData, ()) {
  const std::size_t live_bytes = Mebibytes(1, 200);
  SizedHeap heap({.heap_bytes = 8 * kGiB});
  heap.Full(0, live_bytes);
  for (int count = 0; count < 20; ++count) {
    RC_ASSERT(SizeOf(heap.plan) + heap.plan.overdraft_bytes <= 5 * live_bytes + 54 * kMiB);
    heap.Minor(live_bytes / 4);
  }
}

RC_GTEST_PROP(SizingPolicy, EveryPlanKeepsWithinTheHeapAndHasRoomForTheWaitingObject, ()) {
  const std::size_t heap_bytes = 2 * Mebibytes(1, 1000);
  SizedHeap heap({.heap_bytes = heap_bytes});
  const auto up_to = [](std::size_t bytes) {
    return AlignDown(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bytes + 1)), kWordBytes);
  };
  for (int step = 0; step < 20; ++step) {
    const std::size_t pending_bytes = up_to(heap_bytes / 4);
    const std::size_t old_bytes = heap.usage.old.used_bytes;
    heap.Minor(up_to(std::min(heap.plan.eden_bytes, heap.plan.to_bytes)),
               up_to(std::min(heap.usage.from.used_bytes, heap.plan.old_bytes - old_bytes)), {1, pending_bytes});
    const SpacePlan& plan = heap.plan;
    RC_ASSERT(SizeOf(plan) == plan.resident_limit_bytes && SizeOf(plan) + plan.overdraft_bytes <= heap_bytes);
    RC_ASSERT(plan.old_bytes >= heap.usage.old.extent_bytes && plan.to_bytes <= heap.sizing->reserved().survivor_bytes);
    if (pending_bytes <= SizeOf(plan) - heap.usage.used_bytes()) {
      RC_ASSERT(pending_bytes <= std::max(plan.eden_bytes, plan.old_bytes - heap.usage.old.used_bytes));
    }
    if (step % 5 == 4) heap.Full(up_to(heap.usage.old.used_bytes), up_to(heap.plan.eden_bytes));
  }
}

}  // namespace
}  // namespace heaphammer
