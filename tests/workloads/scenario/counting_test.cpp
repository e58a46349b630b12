#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/workloads/scenario/play.h"

namespace heaphammer::scenario {
namespace {

Played Count(std::string_view source) { return Play(source, {}, Regime::kCounting); }

TEST(CountingTest, ReleasesAtOnceAndWithoutRecursion) {
  const Played played = Count(
      "class Node { Node next; }\n"
      "head = new Node; w = weak head; p = phantom head\n"
      "repeat 200000 { n = new Node; n.next = head; head = n }\n"
      "n = null; probe w; probe p; head = null; probe w; probe p");
  EXPECT_THAT(played.probes, ElementsAre("live", "pending", "cleared", "enqueued"));
  EXPECT_EQ(played.outcome.counting->released_objects, 200001U);
  EXPECT_EQ(played.outcome.counting->leaked_objects, 0U);
}

TEST(CountingTest, CyclesExhaustAHeapThatTracingKeepsEmpty) {
  const std::string source = "repeat 100 {\nxs = new Object[128k]\nxs[0] = xs\n}";
  EXPECT_EQ(Count(source).outcome.out_of_memory->line, 2U);
  EXPECT_FALSE(Play(source).outcome.out_of_memory);
}

TEST(CountingTest, SoftReferencesHoldUntilMemoryRunsOut) {
  const Played played = Count(
      "held = new byte[1k]; a = soft held; b = soft new byte[9m]; probe b\n"
      "big = new byte[9m]; probe b; held = null; probe a; a = null");
  EXPECT_THAT(played.probes, ElementsAre("live", "cleared", "live"));
  EXPECT_EQ(played.outcome.counting->leaked_objects, 0U);
}

TEST(CountingTest, RefusesWhatNeedsTheHeap) {
  EXPECT_THAT(MistakeIn("a = new Object\nlock a", {}, Regime::kCounting),
              HasSubstr("t.heap:2: queues, loaders, locks"));
}

// If edges only ever point to older objects, there is no cycle, and counting must agree with a full collection.
RC_GTEST_PROP(CountingProperty, FreesWhatTracingFreesWhereThereAreNoCycles, ()) {
  constexpr int kObjects = 12;
  std::string source = "class Pair { Object left, right; }\n";
  for (int index = 0; index < kObjects; ++index) {
    source += fmt::format("v{0} = new Pair; w{0} = weak v{0}\n", index);
    for (const char* field : {"left", "right"}) {
      if (index > 0) source += fmt::format("v{}.{} = v{}\n", index, field, *rc::gen::inRange(0, index));
    }
  }
  for (int index = 0; index < kObjects; ++index) {
    if (*rc::gen::inRange(0, 4) != 3) source += fmt::format("v{} = null\n", index);
  }
  source += "gc full\n";
  for (int index = 0; index < kObjects; ++index) source += fmt::format("probe w{}\n", index);
  const Played counted = Count(source);
  RC_ASSERT(counted.probes == Play(source).probes);
  RC_ASSERT(counted.outcome.counting->leaked_objects == 0U);
}

}  // namespace
}  // namespace heaphammer::scenario
