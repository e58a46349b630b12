#include "workloads/scenario/advice.h"

#include "tests/workloads/scenario/play.h"

namespace heaphammer::scenario {
namespace {

// Checks each remedy by a run of its own.
Advice AdviceFor(const std::string& source) {
  const Program program = Compile("t.heap", source);
  const Played before = Play(source);
  const Advice advice = TryRemedies(program, OptionsFor(program, {}), before.outcome);
  for (const Remedy& remedy : advice.remedies) {
    const Played after = Play(source, remedy.flags);
    EXPECT_FALSE(after.outcome.out_of_memory);
    EXPECT_EQ(after.stats().full_collections, remedy.full_collections);
    EXPECT_EQ(after.stats().minor_collections, remedy.minor_collections);
    if (!before.outcome.out_of_memory) EXPECT_LT(remedy.full_collections, before.stats().full_collections);
  }
  return advice;
}

TEST(AdviceTest, LeavesOutTheFlagsThatMakeAQueueWorse) {
  const std::string source =
      "flags -Xmx8m -Xmn4m\nq = new Object[100]\nrepeat 2000 as i { q[i % 100] = new byte[16k] }";
  ASSERT_GT(Play(source, {"-Xmn6m"}).stats().full_collections, Play(source).stats().full_collections);
  const Advice advice = AdviceFor(source);
  ASSERT_THAT(advice.remedies, testing::Not(IsEmpty()));
  for (const Remedy& remedy : advice.remedies) EXPECT_NE(remedy.flags, std::vector<std::string>{"-Xmn6m"});
  EXPECT_EQ(advice.remedies.back().heap_bytes, 16 * kMiB);
}

TEST(AdviceTest, FindsTheSmallestHeapThatSuffices) {
  const Advice advice = AdviceFor("flags -Xmx4m\nq = new Object[100]\nrepeat 100 as i { q[i] = new byte[100k] }");
  ASSERT_EQ(advice.remedies.size(), 1U);
  EXPECT_THAT(advice.remedies[0].flags, ElementsAre("-Xmx16m"));
}

TEST(AdviceTest, HasNoRemedyForALeakWithoutEnd) {
  EXPECT_THAT(AdviceFor("flags -Xmx4m\nwhile true { n = new Object[10k]; n[0] = head; head = n }").remedies, IsEmpty());
}

TEST(AdviceTest, GivesUpOnFlagsUnderWhichTheScenarioNeverEnds) {
  EXPECT_THAT(AdviceFor("flags -Xmx4m\nrepeat 4 { w = weak new Object; while get w != null { gc full } }").remedies,
              IsEmpty());
}

}  // namespace
}  // namespace heaphammer::scenario
