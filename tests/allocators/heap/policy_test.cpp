// The rules one at a time, on a real heap. HotSpot's own results for whole programs are among the scenario tests.
#include <gmock/gmock.h>

#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

HeapOptions Textbook(const std::string& flags) {
  HeapOptions options = OptionsFrom(flags);
  options.policy = Policy::kTextbook;
  return options;
}

TEST(Options, FixedSizesAreHotSpots) {
  const SpaceSizes sizes = FixedSizes(OptionsFrom("-Xmx99m -XX:NewRatio=2"));
  EXPECT_EQ(sizes.survivor_bytes, 3392 * kKiB);
  EXPECT_EQ(sizes.eden_bytes, 27328 * kKiB);
  EXPECT_EQ(sizes.old_bytes, 68288 * kKiB);
}

TEST(Options, ABadFlagIsRefusedByName) {
  const std::pair<const char*, const char*> cases[] = {
      {"-XX:+UseZGC", "'-XX:+UseZGC' is not modelled"},
      {"-Xss1m", "'-Xss1m' is not modelled"},
      {"-XX:UseTLAB=1", "is written -XX:[+|-]UseTLAB"},
      {"-XX:+NewRatio", "is written -XX:NewRatio=N"},
      {"-Xmn", "is written -XmnSIZE"},
      {"-Xmn1.5m", "-Xmn1.5m: '1.5m' is not a whole number"},
      {"-XX:NewRatio=4294967297", "is too large"},
      {"-Xmx1m", "the heap size is 1m, but must be from 2m to 32g"},
      {"-Xmx33g", "the heap size is 33g"},
      {"-Xmx8m -Xmn8m", "the young size (-Xmn) is 8m"},
      {"-Xmx8m -Xms16m", "(-Xms) is 16m"},
      {"-XX:MaxTenuringThreshold=17", "MaxTenuringThreshold is 17"},
      {"-XX:ObjectAlignmentInBytes=24", "power of two"},
      {"-XX:+UseSerialGC -XX:+UseParallelGC", "conflicting collectors"}};
  for (const auto& [flags, message] : cases) {
    EXPECT_THAT([&] { Validate(OptionsFrom(flags)); }, ThrowsMessage<std::invalid_argument>(HasSubstr(message)));
  }
  EXPECT_NO_THROW(Validate(OptionsFrom("-server -Xlog:gc -XX:+UseParNewGC -XX:+UseConcMarkSweepGC -Xmx32G")));
}

TEST(Policy, AnObjectIsPromotedOnceItReachesTheThreshold) {
  Rig rig(std::string(kSmallFixed) + "-XX:MaxTenuringThreshold=2");
  const Local object(rig.m, rig.m.New<Link>());
  for (unsigned age = 1; age <= 2; ++age) {
    rig.Minor();
    EXPECT_TRUE(rig.m.IsYoung(object));
    EXPECT_EQ(rig.m.MarkOf(object).age(), age);
  }
  rig.Minor();
  EXPECT_FALSE(rig.m.IsYoung(object));
}

TEST(Policy, OnlyTheObjectThatOverflowsTheSurvivorSpaceIsPromoted) {
  Rig rig(kSmallFixed);
  const Local large(rig.m, rig.Block(2 * kMiB));
  const Local small(rig.m, rig.Block(kKiB));
  rig.Minor();
  EXPECT_FALSE(rig.m.IsYoung(large));
  EXPECT_TRUE(rig.m.IsYoung(small));
  EXPECT_EQ(rig.history.collections[0].scavenge->overflowed_bytes, 2 * kMiB);
}

TEST(Policy, PretenuringHoldsEvenForObjectsThatWouldFitInABuffer) {
  Rig rig(std::string(kSmallFixed) + "-XX:PretenureSizeThreshold=128");
  for (int count = 0; count < 100; ++count) {
    EXPECT_TRUE(rig.m.IsYoung(rig.Block(120)));
    EXPECT_FALSE(rig.m.IsYoung(rig.Block(128)));
  }
  Rig textbook(Textbook(kSmallFixed));
  EXPECT_TRUE(textbook.m.IsYoung(textbook.Block(kMiB - 8)));
  EXPECT_FALSE(textbook.m.IsYoung(textbook.Block(kMiB)));
}

TEST(Policy, ARefusedGuaranteeMakesTheCollectionFull) {
  Rig rig(kSmallFixed);
  const Local kept(rig.m, rig.Block(6 * kMiB));
  rig.Block(5 * kMiB);
  rig.Block(5 * kMiB);
  ASSERT_EQ(rig.history.Kinds(), "mF");
  const Collection& full = rig.history.collections[1];
  EXPECT_EQ(full.cause, CollectionCause::kGuaranteeRefused);
  EXPECT_EQ(full.guarantee->free_bytes, 4 * kMiB);
  EXPECT_EQ(full.guarantee->expected_bytes, 6 * kMiB);
}

TEST(Policy, AFailedPromotionIsFollowedByAFullCollectionAndLosesNothing) {
  Rig rig(kSmallFixed);
  Local ballast(rig.m, rig.Block(7 * kMiB));
  rig.Full();
  ballast = nullptr;
  Local<Link> list(rig.m);
  Prepend(rig.m, list, 400'000);
  EXPECT_EQ(rig.history.Kinds(), "FmF");
  EXPECT_EQ(rig.history.collections[2].cause, CollectionCause::kPromotionFailure);
  EXPECT_EQ(SumOf(rig.m, list), SumBelow(400'000));
  EXPECT_EQ(rig.heap.Verify(), std::nullopt);
}

TEST(Policy, ExplicitFullCollectionsCanBeDisabled) {
  Rig rig(std::string(kSmallFixed) + "-XX:+DisableExplicitGC");
  rig.Full();
  rig.Minor();
  EXPECT_EQ(rig.history.Kinds(), "m");
}

TEST(Policy, TheFormOfOldCanBeChosenApartFromTheBackend) {
  for (const char* backend : {"tlab", "lab-freelist"}) {
    for (const OldForm form : {OldForm::kCompacted, OldForm::kSwept}) {
      HeapOptions options = OptionsFrom(kSmallFixed, backend);
      options.old_form = form;
      Rig rig(options);
      rig.Full();
      EXPECT_EQ(rig.history.Kinds(), form == OldForm::kSwept ? "s" : "F") << backend;
    }
  }
  EXPECT_THROW(Validate({.old_form = OldForm::kCompacted, .collectors = {.mark_sweep = true}}), std::invalid_argument);
}

// Old holds ten blocks of 1 MiB, of which the even ones are then dropped and swept.
class SweptOld : public testing::TestWithParam<const char*> {
 protected:
  SweptOld() {
    for (int index = 0; index < 10; ++index) rig.m.Set(blocks, index, rig.Block(index == 9 ? kMiB - 56 : kMiB));
    rig.Full();
    for (int index = 0; index < 10; index += 2) rig.m.Set(blocks, index, nullptr);
    rig.Full();
    rig.history.collections.clear();
  }

  Rig<> rig{std::string(kSmallFixed) + "-XX:+UseConcMarkSweepGC -XX:PretenureSizeThreshold=1000k", GetParam()};
  Local<Array<Bytes>> blocks{rig.m, rig.m.NewArray<Bytes>(10)};
};

TEST_P(SweptOld, HolesAreCountedReusedAndMerged) {
  HeapStats stats = rig.heap.Stats();
  EXPECT_EQ(stats.compactions, 0);
  EXPECT_EQ(stats.usage.old_hole_bytes, 5 * kMiB);
  EXPECT_EQ(stats.old_largest_free_bytes, kMiB);
  rig.Block(kMiB);
  EXPECT_EQ(rig.history.Kinds(), "");
  rig.m.Set(blocks, 3, nullptr);
  rig.Full();
  EXPECT_EQ(rig.heap.Stats().old_largest_free_bytes, 3 * kMiB);
}

TEST_P(SweptOld, CompactionIsTheLastResort) {
  for (int count = 0; count < 6; ++count) rig.Block(kMiB);
  EXPECT_EQ(rig.history.Kinds(), "s");
  rig.Block(4 * kMiB);
  EXPECT_EQ(rig.history.Kinds(), "sF");
  EXPECT_NE(rig.history.collections[1].cause, CollectionCause::kLastDitch);
}

TEST_P(SweptOld, TheGuaranteeCountsTheLargestBlockAndNotTheTotal) {
  Local<Link> list(rig.m);
  Prepend(rig.m, list, 120'000);  // Nearly 3 MiB, of which 2 are promoted.
  while (rig.history.collections.size() < 2) rig.Block(64 * kKiB);
  const Collection& refused = rig.history.collections[1];
  EXPECT_EQ(refused.cause, CollectionCause::kGuaranteeRefused);
  EXPECT_EQ(refused.guarantee->free_bytes, kMiB);
  EXPECT_GT(refused.before.old_hole_bytes, refused.guarantee->expected_bytes);
}

INSTANTIATE_TEST_SUITE_P(Backends, SweptOld, testing::Values("lab-freelist", "free-list", "tlab"));

}  // namespace
}  // namespace heaphammer
