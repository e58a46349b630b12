#include "harness/sweep/plan.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "allocators/platform/units.h"
#include "harness/sweep/sweep_file.h"

namespace heaphammer {
namespace {

std::vector<TrialSpec> PlanOf(std::string_view toml) { return PlanTrials(ParseSweep(toml, "my.toml")); }

TEST(SweepFile, EachKeyReachesTheTrial) {
  const auto plan = PlanOf(R"(
    workloads = "cache"
    backends = ["free-list"]
    threads = 3
    heap = "64m"
    reclaim = "free"
    ops = { cache = 1e3, churn = 5 }
    repeats = 1
    seed = 9
    sanitize = "address"
    flags = ["-Xmn8m -XX:+ZeroTLAB"]
    [set]
    slots = 10
    cache.slots = "2k")");
  const Case test = {
      {"cache", {{"slots", 2048}}, 3, 1000, 9}, 64 * kMiB, {"-Xmn8m", "-XX:+ZeroTLAB"}, Flavour::kAddress};
  EXPECT_EQ(plan, (std::vector<TrialSpec>{{test, {"free-list", Reclaim::kFree}}}));
}

TEST(SweepFile, AVariantMultipliesOnlyTheContendersThatItAppliesTo) {
  const auto plan = PlanOf(R"(
    workloads = "gcbench"
    backends = ["lab-freelist"]
    reclaim = ["gc", "free", "count"]
    access = ["direct", "handle"]
    policy = "textbook"
    calls = ["inline", "pointer"]
    repeats = 1
    set = { holes = true })");
  const auto is = [](Reclaim reclaim, Access access, bool general_model, Policy policy, Calls calls) {
    return testing::Field(&TrialSpec::contender,
                          Contender{"lab-freelist", reclaim, access, general_model, policy, calls});
  };
  EXPECT_THAT(plan,
              testing::ElementsAre(is(Reclaim::kGc, Access::kDirect, true, Policy::kTextbook, Calls::kInline),
                                   is(Reclaim::kGc, Access::kHandle, true, Policy::kTextbook, Calls::kInline),
                                   is(Reclaim::kFree, Access::kDirect, false, Policy::kHotSpot, Calls::kInline),
                                   is(Reclaim::kFree, Access::kDirect, false, Policy::kHotSpot, Calls::kPointer),
                                   is(Reclaim::kCount, Access::kDirect, false, Policy::kHotSpot, Calls::kInline)));
  EXPECT_EQ(plan[0].test.job.parameters.at("holes"), 1U);
  EXPECT_FALSE(PlanOf("access = 'direct'")[0].contender.general_model);
}

TEST(SweepFile, ReadsTheSameHoweverItWasTyped) {
  EXPECT_EQ(PlanOf("\xEF\xBB\xBF\r\nBackend = \" TLAB, jemalloc,tlab \"\r\n\r\n\tHEAP=\"1G\"\r\nthreads=[\"2\"]"),
            PlanOf("backends = ['tlab', 'jemalloc']\nheap = 1073741824\nthreads = 2\n"));
}

TEST(SweepFile, AMistakeIsNamedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"\nthreds = 1", "my.toml:2: threds: unknown key; use workloads, backends"},
      {"backends = 'tlub'", "my.toml:1: backends: unknown backend 'tlub'"},
      {"threads = [1, 0]", "threads: 0 is not from 1 to 1024"},
      {"threads = []", "threads: needs a value"},
      {"threads = 1.5", "must be a whole number"},
      {"threads = true", "must be a whole number"},
      {"repeats = [1, 2]", "takes one value"},
      {"threads = '1,024'", "without separators"},
      {"ops = '1,500'", "without separators"},
      {"heap = 512m", "my.toml:1: "},
      {"heap = 512", "the heap size is 512, but must be from 2m to 32g"},
      {"heap = '1g'\nflags = '-Xmx2g'", "--heap and -Xmx disagree"},
      {"backend = 'tlab'\nbackends = 'glibc'", "given twice"},
      {"workloads = 'churn'\nset.depth = 3", "unknown parameter 'depth'; the chosen workloads have churn.slots, slots"},
      {"set.slots = 0", "slots=0 is not from 1"},
      {"flags = '-XX:+Nope'", "heap flag '-XX:+Nope'"},
      {"repeats = 1000000", "the limit is 1000000"},
      {"# nothing", "no keys"},
      {std::string(5000, '.'), "at most"},
  };
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { PlanOf(mistake.first); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(mistake.second)));
  }
}

TEST(SweepFile, EveryPresetPlans) {
  ASSERT_THAT(PresetNames(), testing::Contains("quick"));
  for (const std::string& name : PresetNames()) EXPECT_FALSE(PlanTrials(ReadSweepFile(FindSweepFile(name))).empty());
}

TEST(Plan, AnOptionOverridesTheFileEvenWhereTheFileIsMoreSpecific) {
  Sweep sweep = ParseSweep("workloads = 'cache'\nset.cache.slots = 5", "my.toml");
  ApplySetting(sweep, *std::ranges::find(Settings(), "set", &Setting::key), {"slots=7"}, "--set");
  EXPECT_EQ(PlanTrials(sweep).front().test.job.parameters.at("slots"), 7U);
}

TEST(Plan, TheDefaultHeapFollowsTheThreads) {
  std::vector<std::uint64_t> heaps;
  for (const TrialSpec& spec : PlanOf("workloads='churn'\nbackends='tlab'\nthreads=[1, 4, 256]\nrepeats=1")) {
    heaps.push_back(spec.test.heap_bytes);
  }
  EXPECT_THAT(heaps, testing::ElementsAre(512 * kMiB, kGiB, 32 * kGiB));
  EXPECT_EQ(PlanOf("flags = '-Xmx64m'").front().test.heap_bytes, 64 * kMiB);
}

RC_GTEST_PROP(Plan, ListsMultiplyIntoDistinctTrialsInInterleavedRounds, ()) {
  const std::size_t repeats = *rc::gen::inRange(1, 5);
  const auto plan =
      PlanOf(fmt::format("workloads = 'churn, trees'\nbackends = 'tlab, free-list, glibc'\nreclaim = 'gc, free'\n"
                         "heap = '8m, 16m'\nthreads = [1, {}]\nrepeats = {}",
                         *rc::gen::inRange(2, 300), repeats));
  constexpr std::size_t kContenders = 6;
  constexpr std::size_t kRound = 8 * kContenders;
  RC_ASSERT(plan.size() == repeats * kRound);
  RC_ASSERT(std::set(plan.begin(), plan.end()).size() == plan.size());
  const std::size_t at = *rc::gen::inRange<std::size_t>(0, plan.size());
  RC_ASSERT(static_cast<std::size_t>(plan[at].repeat) == at / kRound);
  RC_ASSERT(plan[at].test == plan[at - at % kContenders].test);
  RC_ASSERT(at < kRound || plan[at].contender != plan[at - kRound].contender);
}

}  // namespace
}  // namespace heaphammer
