#include "allocators/heap/diagnostics/full_collection_watch.h"

#include <gmock/gmock.h>

#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

struct WatchedRig : FullCollectionWatch, Rig<> {
  explicit WatchedRig(const std::string& flags = "") : Rig(kSmallFixed + ("-XX:+UseSerialGC " + flags)) {
    heap.AddListener(*this);
  }

  // Makes `count` blocks, and keeps the latest `kept`.
  void Cycle(std::size_t count, std::size_t bytes, std::size_t kept) {
    LocalArray blocks(m, kept);
    for (std::size_t index = 0; index < count; ++index) blocks.Set(index % kept, Block(bytes));
  }

  std::string_view Reason() const { return Diagnose() ? NameOf(Diagnose()->reason) : "none"; }
};

TEST(FullCollectionWatch, SaysNothingOfRareFullCollections) {
  WatchedRig rig;
  rig.Full();
  rig.Full();
  EXPECT_EQ(rig.Reason(), "none");
  for (int count = 0; count < 28; ++count) rig.Minor();
  rig.Full();
  EXPECT_EQ(rig.Reason(), "none");
}

TEST(FullCollectionWatch, FindsExplicitCallsEvenAsTheLiveSetGrows) {
  WatchedRig rig;
  LocalArray kept(rig.m, 5);
  for (std::size_t index = 0; index < 5; ++index) {
    kept.Set(index, rig.Block(kMiB));
    rig.Full();
  }
  EXPECT_THAT(rig.Diagnose()->text,
              testing::StartsWith("5 of 5 collections were full, because of explicit calls: 5 were asked for"));
  rig.Reset();
  EXPECT_EQ(rig.Reason(), "none");
}

TEST(FullCollectionWatch, FindsLargeObjects) {
  WatchedRig pretenured("-XX:PretenureSizeThreshold=1m");
  pretenured.Cycle(20, 2 * kMiB, 1);
  EXPECT_EQ(pretenured.Reason(), "large objects");

  WatchedRig larger_than_eden("-Xmn2m");
  larger_than_eden.Cycle(20, 5 * kMiB, 1);
  EXPECT_EQ(larger_than_eden.Reason(), "large objects");
}

TEST(FullCollectionWatch, FindsPromotionPressure) {
  WatchedRig rig;
  rig.Cycle(2000, 64 * kKiB, 64);
  EXPECT_EQ(rig.Reason(), "promotion pressure");
  EXPECT_THAT(rig.Diagnose()->text, testing::EndsWith("raise -Xmx"));
}

TEST(FullCollectionWatch, AdvisesOnlyWhatTheFlagsLeaveRoomForAndThatHelps) {
  struct Row {
    std::string flags;
    std::size_t bytes;
    std::size_t kept;
    std::string advice;
    std::string remedy;
  };
  for (const Row& row : std::vector<Row>{
           {"-Xmx20m -Xmn16m -XX:SurvivorRatio=62", 64 * kKiB, 16, "-XX:SurvivorRatio=5", "-XX:SurvivorRatio=5"},
           {"-XX:SurvivorRatio=1", 64 * kKiB, 80, "raise -Xmx", "-Xmx200m"},
           {"-Xmx12m -XX:MaxTenuringThreshold=0", 16 * kKiB, 24, "higher -XX:MaxTenuringThreshold",
            "-XX:MaxTenuringThreshold=15"},
           {"-XX:PretenureSizeThreshold=256k", 400 * kKiB, 1, "-XX:PretenureSizeThreshold=0",
            "-XX:PretenureSizeThreshold=0"},
       }) {
    const auto run = [&](WatchedRig& rig) {
      rig.Cycle(300 * kMiB / row.bytes, row.bytes, row.kept);
      return rig.heap.Stats().full_collections;
    };
    WatchedRig before(row.flags);
    const std::uint64_t fulls = run(before);
    ASSERT_TRUE(before.Diagnose()) << row.flags << ": " << before.history.Kinds();
    EXPECT_THAT(before.Diagnose()->text, testing::EndsWith(row.advice));
    WatchedRig after(row.flags + " " + row.remedy);
    EXPECT_LT(run(after), fulls) << row.flags;
  }
}

// Adaptive sizing and the idle timer follow the clock, so these tests make up its collections, from a real one.
void Announce(WatchedRig& rig, CollectionCause cause, bool kept_young, std::size_t old_capacity_bytes = 10 * kMiB) {
  const Local kept(rig.m, rig.Block(kMiB));
  rig.Full();
  rig.Reset();
  Collection collection = rig.history.collections.back();
  collection.cause = cause;
  collection.kept_young = kept_young;
  collection.after.old.capacity_bytes = old_capacity_bytes;
  for (int count = 0; count < 5; ++count) rig.OnCollection(collection);
}

TEST(FullCollectionWatch, DoesNotCountIdleCollections) {
  WatchedRig rig;
  Announce(rig, CollectionCause::kIdle, /*kept_young=*/false);
  EXPECT_EQ(rig.Reason(), "none");
  for (int count = 0; count < 3; ++count) rig.Full();
  EXPECT_THAT(rig.Diagnose()->text, testing::StartsWith("3 of 3 collections were full"));
}

TEST(FullCollectionWatch, AdvisesALargerHeapForChosenFullCollectionsOnlyAtTheLimit) {
  WatchedRig rig;
  Announce(rig, CollectionCause::kOldGrowth, /*kept_young=*/true);
  EXPECT_THAT(rig.Diagnose()->text,
              testing::AllOf(testing::HasSubstr("adaptive sizing's choice: 5 were forecast to cost less than a minor"),
                             testing::EndsWith("raise -Xmx")));
  Announce(rig, CollectionCause::kOldGrowth, /*kept_young=*/true, /*old_capacity_bytes=*/2 * kMiB);
  EXPECT_THAT(rig.Diagnose()->text, testing::EndsWith("was alive at the last"));
}

TEST(FullCollectionWatch, DoesNotCountSurvivorsThatStayedYoungAsPromoted) {
  for (const bool kept_young : {false, true}) {
    WatchedRig rig;
    Announce(rig, CollectionCause::kAllocationFailure, kept_young);
    EXPECT_THAT(rig.Diagnose()->text, testing::HasSubstr(kept_young ? ": 0 B outlived" : ": 5.0 MiB outlived"));
  }
}

TEST(FullCollectionWatch, TellsALargeSteadyLiveSetFromALeak) {
  WatchedRig rig;
  rig.Cycle(2000, 64 * kKiB, 200);
  EXPECT_EQ(rig.Reason(), "promotion pressure");
  EXPECT_THAT(rig.Diagnose()->text, testing::HasSubstr("raise -Xmx"));
}

TEST(FullCollectionWatch, FindsASlowLeakBeneathPromotion) {
  WatchedRig rig;
  LocalArray leaked(rig.m, 60);
  LocalArray recent(rig.m, 48);
  for (std::size_t index = 0; index < 3000; ++index) {
    recent.Set(index % 48, rig.Block(64 * kKiB));
    if (index % 50 == 0) leaked.Set(index / 50, recent.get(index % 48));
  }
  EXPECT_EQ(rig.Reason(), "a live set that keeps growing");
}

TEST(FullCollectionWatch, ExplainsRunningOutOfMemory) {
  WatchedRig leaking;
  EXPECT_THROW(leaking.Cycle(1000, 64 * kKiB, 1000), OutOfMemoryError);
  EXPECT_EQ(leaking.Reason(), "a live set that keeps growing");

  WatchedRig greedy;
  EXPECT_THROW(greedy.Block(15 * kMiB), OutOfMemoryError);
  EXPECT_EQ(greedy.Reason(), "large objects");
}

// Old is filled with blocks, and every other one dies. A larger block then fits none of the holes.
TEST(FullCollectionWatch, FindsFragmentation) {
  WatchedRig rig("-XX:-UseSerialGC -XX:+UseConcMarkSweepGC -XX:PretenureSizeThreshold=64k");
  for (int round = 0; round < 4; ++round) {
    LocalArray blocks(rig.m, 76);
    for (std::size_t index = 0; index < 76; ++index) blocks.Set(index, rig.Block(128 * kKiB));
    for (std::size_t index = 0; index < 76; index += 2) blocks.Set(index, nullptr);
    rig.Block(kMiB);
  }
  EXPECT_EQ(rig.Reason(), "fragmentation") << rig.history.Kinds();
}

}  // namespace
}  // namespace heaphammer
