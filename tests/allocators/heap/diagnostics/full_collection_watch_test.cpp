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
  EXPECT_THAT(rig.Diagnose()->text, testing::HasSubstr("-Xmn"));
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
