// The steps of the examples, held to the heap's own addresses and counters.
#include <fmt/core.h>
#include <rapidcheck/gtest.h>

#include "tests/workloads/scenario/play.h"

namespace heaphammer::scenario {
namespace {

using Source = Allocation::Source;

Played StepsOf(Program program, const std::vector<std::string>& flags = {}, const HeapOptions& base = {}) {
  return Play(std::move(program), flags, Regime::kTracing, base, {.tell_steps = true});
}

Played StepsOfExample(const std::string& name, const std::vector<std::string>& flags = {},
                      const HeapOptions& base = {}) {
  return StepsOf(Load(HEAPHAMMER_SOURCE_DIR "/examples/scenarios/" + name + ".heap"), flags, base);
}

std::string FieldsOf(const Step& step) {
  std::string text;
  for (const FieldValue& field : step.object->fields) text += fmt::format(" {}={}", field.name, field.value);
  return text;
}

// "main new_tlab Eden+0", with "x999" for repeats.
std::vector<std::string> AllocationsOf(const Played& played) {
  constexpr std::array kSources = {"tlab", "new_tlab", "grown_tlab", "shared_top", "free_list"};
  std::vector<std::string> allocations;
  for (const Step& step : played.steps) {
    if (!step.allocation) continue;
    allocations.push_back(
        fmt::format("{} {} {}{}", step.thread, kSources[static_cast<std::size_t>(step.allocation->source)],
                    Spell(step.allocation->address), step.repeats > 0 ? fmt::format(" x{}", step.repeats) : ""));
  }
  return allocations;
}

std::size_t ToldBytes(const Played& played) {
  std::size_t bytes = 0;
  for (const Step& step : played.steps) {
    if (step.allocation) bytes += step.repeats > 0 ? step.repeated_bytes : step.allocation->bytes;
  }
  return bytes;
}

TEST(StepsTest, CreationGoesFromLoadingToTheConstructor) {
  using enum Step::Kind;
  const Played played = StepsOfExample("creation");
  std::vector<Step::Kind> kinds;
  kinds.reserve(played.steps.size());
  for (const Step& step : played.steps) kinds.push_back(step.kind);
  ASSERT_THAT(kinds,
              ElementsAre(kLoaded, kLinked, kInitialized, kCreated, kConstructed, kCreated, kConstructed, kCreated));
  EXPECT_THAT(AllocationsOf(played), ElementsAre("main new_tlab Eden+0", "main tlab Eden+24", "main tlab Eden+48",
                                                 "main tlab Eden+24024 x999"));
  const Step& created = played.steps[3];
  EXPECT_EQ(created.object->path.object, created.allocation->address);
  EXPECT_EQ(created.object->mark, "0x0000000000000001 unlocked, age 0");
  EXPECT_EQ(FieldsOf(created), " x=0 y=0");
  EXPECT_EQ(FieldsOf(played.steps[4]), " x=1 y=2");
  EXPECT_EQ(played.stats().usage.eden.used_bytes, 24048U);
  EXPECT_EQ(played.stats().allocation.refills, 1U);
}

TEST(StepsTest, EachThreadHasItsOwnTlab) {
  const Played played = StepsOfExample("tlab_or_cas");
  // A TLAB is 64 KiB beyond the 32 bytes that asked for it.
  EXPECT_THAT(AllocationsOf(played),
              ElementsAre("main new_tlab Eden+0", "main tlab Eden+32", "main tlab Eden+31968 x998",
                          "second new_tlab Eden+65568", "second tlab Eden+65600", "second tlab Eden+97536 x998",
                          "main tlab Eden+32000"));
  EXPECT_EQ(played.stats().allocation.refills, 2U);
  EXPECT_EQ(played.stats().allocation.buffer_waste_bytes, 65568U - 32032);
  EXPECT_EQ(played.stats().usage.eden.used_bytes, 97568U);
}

TEST(StepsTest, WithoutTlabsEachObjectTakesACasOrALock) {
  const auto expected =
      ElementsAre("main shared_top Eden+0", "main shared_top Eden+31968 x999", "second shared_top Eden+32000",
                  "second shared_top Eden+63968 x999", "main shared_top Eden+64000");
  for (const char* backend : {"tlab", "lab-freelist", "cas-bump", "locked-bump", "free-list"}) {
    const Played played = StepsOfExample("tlab_or_cas", {"-XX:-UseTLAB"}, {.backend = backend});
    const bool blocking = FindBackend(backend)->progress == Progress::kBlocking;
    EXPECT_THAT(AllocationsOf(played), expected) << backend;
    EXPECT_EQ(played.stats().allocation.total_cas().attempts, blocking ? 0U : 2001U) << backend;
    EXPECT_EQ(played.stats().allocation.locks, blocking ? 2001U : 0U) << backend;
    EXPECT_EQ(played.steps[0].allocation->cost.locks, blocking ? 1U : 0U) << backend;
  }
}

TEST(StepsTest, ATlabGrowsIsKeptOrIsRetired) {
  const Played played = StepsOf(Compile("t.heap",
                                        "a = new byte[16]\nb = new byte[4080]\nthread t { c = new byte[16] }\n"
                                        "d = new byte[8176]\ne = new byte[4064]\nf = new byte[16]"),
                                {"-XX:TLABSize=4k"});
  // `b` fills the first TLAB exactly, and its successor lies after t's.
  EXPECT_THAT(AllocationsOf(played),
              ElementsAre("main new_tlab Eden+0", "main tlab Eden+32", "t new_tlab Eden+4128",
                          "main new_tlab Eden+8256", "main tlab Eden+16448", "main grown_tlab Eden+20528"));
  EXPECT_THAT(
      AllocationsOf(StepsOf(Compile("t.heap", "a = new byte[16]\nthread t { c = new byte[16] }\nd = new byte[8176]"),
                            {"-XX:TLABSize=4k"}))
          .back(),
      "main shared_top Eden+8256");
}

TEST(StepsTest, OldIsBumpedAfterCompactionAndCutFromAHoleAfterASweep) {
  const Played bumped = StepsOfExample("bump_or_free_list");
  EXPECT_THAT(AllocationsOf(bumped), ElementsAre("main shared_top old+0", "main shared_top old+4096",
                                                 "main shared_top old+12288", "main shared_top old+8192"));
  EXPECT_EQ(bumped.stats().usage.old.extent_bytes, 8192U + 2048);
  for (const char* backend : {"free-list", "lab-freelist"}) {
    const Played swept = StepsOfExample("bump_or_free_list", {}, {.backend = backend});
    EXPECT_EQ(AllocationsOf(swept).back(), "main free_list old+4096");
    EXPECT_EQ(swept.steps.back().allocation->cost.cut_hole_bytes, 8192U);
    EXPECT_EQ(swept.stats().usage.old_hole_bytes, 8192U - 2048);
    EXPECT_EQ(swept.stats().usage.old.extent_bytes, 16384U);
  }
}

TEST(StepsTest, AMoveChangesADirectReferenceButOnlyTheEntryOfAHandle) {
  for (const Access access : {Access::kDirect, Access::kHandle}) {
    std::vector<Step> probes = StepsOfExample("handle_or_direct", {}, {.access = access}).steps;
    std::erase_if(probes, [](const Step& step) { return step.kind != Step::Kind::kProbed; });
    ASSERT_EQ(probes.size(), 2U);
    const ReferencePath before = probes[0].object->path;
    const ReferencePath after = probes[1].object->path;
    EXPECT_EQ(Spell(before.object), "Eden+24");
    EXPECT_EQ(before.object.in_heap, Generations::kGuardBytes + 100 * kMiB + 24);
    EXPECT_EQ(after.object.space, SpaceId::kSurvivor1);
    EXPECT_EQ(before.reference == after.reference, access == Access::kHandle);
    EXPECT_EQ(after.in_handle.has_value(), access == Access::kHandle);
    EXPECT_EQ(after.in_handle.value_or(after.reference) * kWordBytes, after.object.in_heap);
    EXPECT_EQ(probes[1].object->mark, "0x0000000000000009 unlocked, age 1");
    EXPECT_EQ(FieldsOf(probes[1]), " balance=100");
  }
}

TEST(StepsTest, ALockIsBiasedThenThinThenInflated) {
  const Played played = StepsOfExample("lock_states");
  std::vector<std::string> changes;
  for (const Step& step : played.steps) {
    if (step.lock)
      changes.push_back(fmt::format("{} {}: {} -> {}", step.line, step.thread, step.lock_before, step.lock_after));
  }
  EXPECT_THAT(changes, ElementsAre("6 main: biasable -> biased to main", "6 main: biased to main -> biased to main",
                                   "7 second: biased to main -> unlocked", "7 second: unlocked -> thin",
                                   "7 second: thin -> unlocked", "8 main: unlocked -> thin",
                                   "9 second: thin -> inflated", "10 main: inflated -> inflated",
                                   "9 second: inflated -> inflated", "9 second: inflated -> inflated"));
  EXPECT_EQ(played.stats().locks.revocations, 1U);
  EXPECT_EQ(played.stats().locks.inflations, 1U);
}

TEST(StepsTest, ObjectsOffTheHeapTakeNothingFromIt) {
  const Played played = StepsOf(Compile("t.heap",
                                        "class P { long x; P(long x) { this.x = x } }\nmethod read(p) { return p.x }\n"
                                        "method f(n) { repeat n as i { a = new P(i); read(new P(a.x)) } }\nf(10)"));
  std::vector<std::string> created;
  for (const Step& step : played.steps) {
    if (step.kind == Step::Kind::kCreated)
      created.push_back(fmt::format("{} {}", NameOf(step.placement), step.repeats));
  }
  EXPECT_THAT(created, ElementsAre("scalars 0", "frame 0", "scalars 9", "frame 9"));
  EXPECT_EQ(played.stats().eden_bytes, 0U);
}

// Without TLABs no byte of Eden is wasted, so the bytes that were told are exactly those that the heap handed out.
RC_GTEST_PROP(StepsProperty, AccountForEveryByteAndChangeNothing, ()) {
  const std::vector<std::string> statements = {"a = new Node(\"x\")",
                                               "b = new byte[300k]",
                                               "w = phantom a",
                                               "repeat 9 { a = new Node(a) }",
                                               "gc minor",
                                               "gc full",
                                               "thread t { b = new long[20k]; probe a }",
                                               "probe a",
                                               "b = new \"Object\"",
                                               "lock a; hash a; unlock a"};
  std::string source = "class Node { Object next; Integer n = 7; Node(Object o) { next = o } }\na = new Object\n";
  for (const std::string& statement :
       *rc::gen::resize(25, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(statements)))) {
    source += statement + "\n";
  }
  const HeapOptions base = {.heap_bytes = 4 * kMiB,
                            .backend = *rc::gen::element<std::string>("tlab", "lab-freelist", "free-list"),
                            .collector_threads = 1,
                            .access = *rc::gen::element(Access::kDirect, Access::kHandle)};
  const bool tlabs = *rc::gen::arbitrary<bool>();
  const std::vector<std::string> flags = {tlabs ? "-XX:+UseTLAB" : "-XX:-UseTLAB"};
  RC_LOG() << source;
  const Played told = StepsOf(Compile("t.heap", source), flags, base);
  const Played plain = Play(Compile("t.heap", source), flags, Regime::kTracing, base);
  RC_ASSERT(told.collections == plain.collections);
  RC_ASSERT(told.probes == plain.probes);
  RC_ASSERT(told.stats().allocation.refills == plain.stats().allocation.refills);
  RC_ASSERT(told.stats().eden_bytes == plain.stats().eden_bytes);
  if (!tlabs) RC_ASSERT(ToldBytes(told) == told.stats().eden_bytes);
}

}  // namespace
}  // namespace heaphammer::scenario
