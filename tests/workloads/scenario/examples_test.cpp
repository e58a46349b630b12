// Each example shows what its comment says it does.
#include "tests/workloads/scenario/play.h"

namespace heaphammer::scenario {
namespace {

Played PlayExample(const std::string& name, const HeapOptions& base = {}, Regime regime = Regime::kTracing) {
  return Play(Load(HEAPHAMMER_SOURCE_DIR "/examples/scenarios/" + name + ".heap"), {}, regime, base);
}

TEST(ExamplesTest, Tenuring) {
  EXPECT_THAT(PlayExample("tenuring").probes, ElementsAre("young 1", "young 2", "young 3", "old"));
}

TEST(ExamplesTest, DynamicAgeUnderEachPolicy) {
  EXPECT_THAT(PlayExample("dynamic_age").probes, ElementsAre("old", "young 2"));
  EXPECT_THAT(PlayExample("dynamic_age", {.policy = Policy::kTextbook}).probes, ElementsAre("young 3", "young 2"));
}

TEST(ExamplesTest, GuaranteeFails) {
  EXPECT_THAT(PlayExample("guarantee_fails").collections, ElementsAre("7 minor", "10 full"));
}

TEST(ExamplesTest, Fragmentation) {
  const Played played = PlayExample("fragmentation");
  EXPECT_THAT(played.collections, ElementsAre("13 full", "14 full"));
  EXPECT_EQ(played.outcome.tracing->stats.compactions, 1U);
}

TEST(ExamplesTest, Leak) {
  if (kChecked) GTEST_SKIP() << "a gigabyte of allocation is too slow under a sanitizer";
  const Played played = PlayExample("leak");
  EXPECT_TRUE(played.outcome.out_of_memory);
  EXPECT_THAT(played.outcome.tracing->diagnosis, HasSubstr("a live set that keeps growing"));
  EXPECT_THAT(played.output, ElementsAre(HasSubstr("Session"), HasSubstr("static Server.sessions")));
}

TEST(ExamplesTest, Roots) {
  EXPECT_THAT(PlayExample("roots").output,
              ElementsAre("on_stack: the variable list (Node) -> .next (Node)",
                          "in_handle: the native handle pinned (Node)", "in_static: static Settings.current (Node)",
                          "in_constant: constant Settings.DEFAULT (Node)", "in_nothing: the reference is cleared"));
}

TEST(ExamplesTest, EachKindOfReference) {
  EXPECT_THAT(PlayExample("soft_reference").probes, ElementsAre("live", "cleared"));
  EXPECT_THAT(PlayExample("weak_reference").probes, ElementsAre("cleared", "live", "cleared"));
  const Played phantom = PlayExample("phantom_reference");
  EXPECT_THAT(phantom.probes, ElementsAre("pending", "enqueued"));
  EXPECT_THAT(phantom.output, ElementsAre("time to close the descriptor"));
}

TEST(ExamplesTest, CycleLeaksOnlyUnderCounting) {
  EXPECT_THAT(PlayExample("cycle").probes, ElementsAre("cleared", "cleared"));
  const Played counted = PlayExample("cycle", {}, Regime::kCounting);
  EXPECT_THAT(counted.probes, ElementsAre("cleared", "live"));
  EXPECT_EQ(counted.outcome.counting->leaked_objects, 3U);
}

TEST(ExamplesTest, AHundredMillionObjectsCauseNoCollectionUnlessEscapeAnalysisIsOff) {
  if (kChecked) GTEST_SKIP() << "too slow under a sanitizer";
  const Played with = PlayExample("escape");
  const Played without = PlayExample("escape", {.escape_analysis = false});
  EXPECT_THAT(with.collections, IsEmpty());
  EXPECT_GT(without.collections.size(), 50U);
  EXPECT_THAT(with.output, ElementsAre("5000000050000000 144"));
  EXPECT_EQ(without.output, with.output);
}

TEST(ExamplesTest, Locks) {
  EXPECT_THAT(PlayExample("locks").output,
              ElementsAre("a: 0x0000000000000005 biasable, age 0", HasSubstr("biased, age 0, thread"),
                          HasSubstr("unlocked, age 0, hash"), HasSubstr("thin"), HasSubstr("inflated"),
                          HasSubstr("unlocked, age 1, hash"), "1"));
}

TEST(ExamplesTest, Unloading) {
  const Played played = PlayExample("unloading");
  EXPECT_THAT(played.output, ElementsAre("initialising Service", "initialising Plugin",
                                         HasSubstr("the variable plugin (Plugin) -> its class's loader")));
  EXPECT_THAT(played.probes, ElementsAre("cleared"));
}

}  // namespace
}  // namespace heaphammer::scenario
