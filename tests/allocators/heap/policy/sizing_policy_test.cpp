#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "allocators/heap/policy/sizing.h"

namespace heaphammer {
namespace {

SpaceUsage Holding(std::size_t bytes) { return {bytes, bytes, bytes}; }

// A policy on two cores, and a heap that is only numbers. Each collection finds Eden full.
struct SizedHeap {
  explicit SizedHeap(const HeapOptions& options) : sizing(Sizing::Make(options, 2)), plan(sizing->Plan({}, {})) {}

  // `fresh_bytes` of Eden survive, and `lasting_bytes` of the from-space, which are promoted.
  void Minor(std::size_t fresh_bytes, std::size_t lasting_bytes = 0, Demand demand = {}) {
    Collection collection = Begin(CollectionKind::kMinor);
    collection.scavenge.emplace().ages[1] = fresh_bytes;
    collection.scavenge->tenured_bytes = lasting_bytes;
    End(collection, fresh_bytes, usage.old.used_bytes + lasting_bytes, demand);
  }

  void Full(std::size_t old_bytes, std::size_t young_bytes,
            CollectionCause cause = CollectionCause::kGuaranteeRefused) {
    Collection collection = Begin(CollectionKind::kFull);
    collection.cause = cause;
    collection.live = {.old_bytes = old_bytes, .young_bytes = young_bytes};
    End(collection, 0, old_bytes + young_bytes, {});
  }

  Collection Begin(CollectionKind kind) {
    usage.eden = Holding(plan.eden_bytes);
    return {.kind = kind, .before = usage, .threshold_used = 1};
  }

  void End(Collection& collection, std::size_t from_bytes, std::size_t old_bytes, Demand demand) {
    collection.after = usage = {{}, Holding(from_bytes), {}, Holding(old_bytes)};
    sizing->Observe(collection);
    plan = sizing->Plan(usage, demand);
  }

  std::unique_ptr<Sizing> sizing;
  SpacePlan plan;
  HeapUsage usage{};
};

TEST(SizingPolicy, FixedSizesNeverChange) {
  SizedHeap heap({.heap_bytes = 20 * kMiB, .young_bytes = 10 * kMiB});
  heap.Minor(kMiB);
  heap.Full(9 * kMiB, kMiB);
  const SpacePlan& plan = heap.plan;
  EXPECT_EQ((std::array{plan.eden_bytes, plan.from_bytes, plan.to_bytes, plan.old_bytes, plan.nominal_survivor_bytes}),
            (std::array{8 * kMiB, kMiB, kMiB, 10 * kMiB, kMiB}));
  EXPECT_FALSE(plan.elastic || plan.postpone_tenuring || heap.sizing->WantsFull(heap.usage));
}

TEST(SizingPolicy, EdenFollowsTheThreadsAndTheSurvivors) {
  struct Row {
    const char* why;
    std::size_t heap_mib, mutators, survived_kib, eden_mib;
  };
  for (const Row& row :
       std::initializer_list<Row>{{"nothing survives", 512, 1, 0, 8},
                                  {"each thread that can run adds as much", 512, 2, 0, 16},
                                  {"those beyond the cores do not", 512, 9, 0, 16},
                                  {"under a twelfth survives", 512, 1, 680, 8},
                                  {"more does: 64 times that, in huge pages", 512, 1, 700, 44},
                                  {"the copying so far pays for no more than 384 MiB", 4096, 1, 8000, 384},
                                  {"a quarter of a small heap stays in reserve", 8, 1, 0, 6}}) {
    SizedHeap heap({.heap_bytes = row.heap_mib * kMiB});
    heap.Minor(row.survived_kib * kKiB, 0, {row.mutators});
    EXPECT_EQ(heap.plan.eden_bytes, row.eden_mib * kMiB) << row.why;
  }
}

TEST(SizingPolicy, TenuringIsPostponedWhileMostSurvivorsDieBeforeTheNextCollection) {
  for (const auto& [lasting_kib, postponed] : {std::pair{0U, true}, {499U, true}, {501U, false}, {1000U, false}}) {
    SizedHeap heap({});
    heap.Minor(1000 * kKiB);
    heap.Minor(1000 * kKiB, lasting_kib * kKiB);
    EXPECT_EQ(heap.plan.postpone_tenuring, postponed) << lasting_kib;
  }
}

TEST(SizingPolicy, AFullCollectionIsWantedOnlyWhenOldHasGrownAtEdensExpense) {
  struct Row {
    std::size_t survived_kib, old_mib;
    bool wanted;
  };
  // 40% of the heap is 25.6 MiB. With 4 MiB of survivors Eden wants 256 MiB; with none, 8.
  for (const Row& row : {Row{4096, 25, false}, Row{4096, 26, true}, Row{0, 26, false}}) {
    SizedHeap heap({.heap_bytes = 64 * kMiB});
    heap.usage.old = Holding(row.old_mib * kMiB);
    heap.Minor(row.survived_kib * kKiB);
    EXPECT_EQ(heap.sizing->WantsFull(heap.usage), row.wanted) << row.survived_kib << ' ' << row.old_mib;
  }
}

TEST(SizingPolicy, EdenTakesItsReserveWhileScavengesAreOfNoUse) {
  SizedHeap heap({.heap_bytes = 32 * kMiB});
  heap.Full(12 * kMiB, 8 * kMiB, CollectionCause::kExplicit);
  EXPECT_FALSE(heap.sizing->WantsFull(heap.usage));
  heap.Full(16 * kMiB, 4 * kMiB);
  EXPECT_TRUE(heap.sizing->WantsFull(heap.usage));
  EXPECT_EQ(heap.plan.eden_bytes, 12 * kMiB);
  heap.Full(19 * kMiB, kMiB);
  EXPECT_FALSE(heap.sizing->WantsFull(heap.usage));
}

RC_GTEST_PROP(SizingPolicy, EveryPlanDividesTheWholeHeapAndHasRoomForTheWaitingObject, ()) {
  const std::size_t heap_bytes = 2 * kMiB * *rc::gen::inRange<std::size_t>(1, 1000);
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
    RC_ASSERT(plan.eden_bytes + plan.from_bytes + plan.to_bytes + plan.old_bytes == heap_bytes);
    RC_ASSERT(plan.old_bytes >= heap.usage.old.extent_bytes && plan.to_bytes <= heap.sizing->reserved().survivor_bytes);
    if (pending_bytes <= heap_bytes - heap.usage.used_bytes()) {
      RC_ASSERT(pending_bytes <= std::max(plan.eden_bytes, plan.old_bytes - heap.usage.old.used_bytes));
    }
    if (step % 5 == 4) heap.Full(up_to(heap.usage.old.used_bytes), up_to(heap.plan.eden_bytes));
  }
}

}  // namespace
}  // namespace heaphammer
