#include "harness/sweep/plan.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <set>

#include "allocators/platform/units.h"
#include "harness/sweep/ranges.h"
#include "harness/sweep/smallest_heap.h"
#include "harness/sweep/sweep_file.h"

namespace heaphammer {
namespace {

using testing::ElementsAre;

std::vector<TrialSpec> PlanTrials(const Sweep& sweep) {
  const Plan plan = MakePlan(sweep);
  std::vector<TrialSpec> trials;
  for (int repeat = 0; repeat < plan.repeats; ++repeat)
    std::ranges::move(plan.Round(repeat), std::back_inserter(trials));
  return trials;
}

std::vector<TrialSpec> PlanOf(std::string_view toml) { return PlanTrials(ParseSweep(toml, "my.toml")); }

template <class Part>
auto EachCase(const std::string& toml, Part part) {
  std::vector<std::invoke_result_t<Part, Case>> parts;
  for (const Case& test : MakePlan(ParseSweep("workloads = 'cache'\n" + toml, "my.toml")).cases)
    parts.push_back(part(test));
  return parts;
}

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

TEST(SweepFile, DefinitionsAreTheBackendsUnlessOthersAreNamed) {
  const std::string definitions = R"(
    [Define]
    Young = "tlab  -Xmn8m"
    few = """MALLOC_CONF=narenas:1,tcache:false NOTE='a  b' JEMALLOC"""
  )";
  const Contender young = {.backend = "Young", .defined_as = "tlab", .flags = {"-Xmn8m"}};
  const Contender few = {.backend = "few",
                         .reclaim = Reclaim::kFree,
                         .defined_as = "jemalloc",
                         .environment = {{"MALLOC_CONF", "narenas:1,tcache:false"}, {"NOTE", "a  b"}}};
  EXPECT_THAT(MakePlan(ParseSweep(definitions, "my.toml")).contenders,
              ElementsAre(young, few, Contender{"jemalloc", Reclaim::kFree}));
  EXPECT_THAT(MakePlan(ParseSweep("backends = 'young'" + definitions, "my.toml")).contenders, ElementsAre(young));
}

TEST(SweepFile, NamedCommandsAreTheWorkloadsAndRunOnWhatFrees) {
  const Plan plan = MakePlan(ParseSweep(R"(
    backends = "lab-freelist"
    threads = [1, 2]
    [commands]
    Sort = { run = ["sort", "-t,", ""], STDIN = "in.txt", directory = "data" }
    list = ["ls"])",
                                        "my.toml"));
  ASSERT_EQ(plan.cases.size(), 2U);
  EXPECT_EQ(plan.cases[0].job, (Job{"Sort", {}, 1, 1}));
  EXPECT_EQ(plan.cases[0].command, (Invocation{{"sort", "-t,", ""}, "in.txt", "data"}));
  EXPECT_THAT(plan.contenders,
              ElementsAre(Contender{.backend = "lab-freelist", .reclaim = Reclaim::kFree, .calls = Calls::kPointer}));
  EXPECT_EQ(plan.repeats, 10);
}

TEST(Plan, NothingIsInlinedIntoACommandThatSharesItsSweepWithAWorkload) {
  const auto calls_of = [](const std::string& calls) {
    const Plan plan = MakePlan(ParseSweep(
        "workloads = 'churn,list'\nbackends = 'lab-freelist'\nreclaim = 'free'\nrepeats = 1\ncommands.list = ['ls']\n" +
            calls,
        "my.toml"));
    std::vector<Calls> ways;
    for (const TrialSpec& spec : plan.Round(0)) ways.push_back(spec.contender.calls);
    EXPECT_EQ(plan.trials(), ways.size());
    return ways;
  };
  EXPECT_THAT(calls_of(""), ElementsAre(Calls::kInline, Calls::kPointer));
  EXPECT_THAT(calls_of("calls = 'inline,pointer'"), ElementsAre(Calls::kInline, Calls::kPointer, Calls::kPointer));
}

TEST(SweepFile, AWorkloadsOwnHeapsWinOverThoseForAll) {
  const auto heaps_of = [](const std::string& heap) {
    std::vector<std::uint64_t> mebibytes;
    for (const Case& test :
         MakePlan(ParseSweep("workloads = 'queue,ast'\nthreads = 2\nheap = " + heap, "my.toml")).cases)
      mebibytes.push_back(test.heap_bytes / kMiB);
    return mebibytes;
  };
  EXPECT_THAT(heaps_of("{ Queue = '96m/thread', splay = '1g' }"), ElementsAre(192, 512));
  EXPECT_THAT(heaps_of("['64m', 'ast=8m..16m']"), ElementsAre(64, 8, 16));
  EXPECT_THROW(heaps_of("{ qeue = '96m' }"), std::invalid_argument);
}

TEST(SweepFile, ABadDefinitionOrCommandIsRefusedWithItsCause) {
  for (const auto& [toml, cause] : std::vector<std::pair<std::string, std::string>>{
           {"define.jemalloc = 'glibc'", "cannot name a definition"},
           {"define.'a.so' = 'glibc'", "cannot name a definition"},
           {"define.a = 'A=1'", "names no backend"},
           {"define.a = 'A=1\u00A0B=2 glibc'", "my.toml:1: a: it has a no-break space"},
           {"define.a = 'jemaloc'", "unknown backend"},
           {"define.a = 'A=\"1 glibc'", "not closed"},
           {"define.a = 'jemalloc MALLOC_CONF=x'", "variables go before"},
           {"define.a = 'jemalloc -Xmn8m'", "would do nothing"},
           {"define.a = 'tlab -Xmn8q'", "a: "},
           {"define.a = 'LD_PRELOAD=x.so glibc'", "proved to serve"},
           {"define.a = 'tlab'\ndefine.A = 'tlab'", "my.toml:2: A: given twice"},
           {"define = 'a'", "must be a table"},
           {"commands.a = 'ls -l'", "as a list"},
           {"commands.churn = ['ls']", "no workload's"},
           {"commands.a.stdin = 'x'", "needs run"},
           {"commands.a = { run = ['ls'], input = 'x' }", "input: unknown key"}}) {
    EXPECT_THAT([text = toml] { PlanOf(text); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(cause)))
        << toml;
  }
}

TEST(SweepFile, AHeapMayGrowWithTheThreadsUpToTheLargest) {
  EXPECT_THAT(EachCase("heap = '64M/Thread'\nthreads = [1, 3, 1024]", [](const Case& test) { return test.heap_bytes; }),
              ElementsAre(64 * kMiB, 192 * kMiB, 32 * kGiB));
}

TEST(SweepFile, MeasuresReachTheTrialAndARateImpliesLatency) {
  EXPECT_EQ(PlanOf("measure = 'All'").front().test.measures, (Measures{true, true, true}));
  EXPECT_EQ(PlanOf("rate = 500\nmeasure = ['memory']").front().test.measures, (Measures{true, false, true, 500}));
  EXPECT_THROW(PlanOf("measure = 'speed'"), std::invalid_argument);
  EXPECT_THROW(PlanOf("rate = 0"), std::invalid_argument);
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
      {"\nthreds = 1", "my.toml:2: threds: unknown key (did you mean 'threads'?); use commands, define, workloads"},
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
      {"threads = '1..1024:1'\nseed = '1..999:1'\nset.slots = '1..999:1'", "the limit is 1000000"},
      {"seed = '1..1g:1'", "the limit is 100000 values"},
      {"set.slots = '524,288'", "without separators"},
      {"threads = '8..1'", "does not rise"},
      {"threads = '1..8:0'", "does not rise"},
      {"heap = '1..4x'", "both ends need an x"},
      {"heap = '0.5x'", "less than the smallest"},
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

TEST(Plan, EveryPresetCanBeNarrowedToOneWorkload) {
  for (const std::string& name : PresetNames()) {
    Sweep sweep = ReadSweepFile(PresetFile(name));
    sweep.workloads = {"handoff"};
    EXPECT_EQ(MakePlan(sweep).cases.front().job.workload, "handoff");
  }
}

TEST(Plan, TheDefaultHeapFollowsTheThreads) {
  std::vector<std::uint64_t> heaps;
  for (const TrialSpec& spec : PlanOf("workloads='churn'\nbackends='tlab'\nthreads=[1, 4, 256]\nrepeats=1")) {
    heaps.push_back(spec.test.heap_bytes);
  }
  EXPECT_THAT(heaps, ElementsAre(512 * kMiB, kGiB, 32 * kGiB));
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
}

TEST(Plan, RoundsAreShuffledTheSameWayEachTime) {
  const Plan plan = MakePlan({});
  std::map<std::string, int> firsts;
  std::set<std::vector<std::size_t>> orders;
  for (int repeat = 1; repeat <= 400; ++repeat) {
    ++firsts[plan.Block(0, repeat).front().contender.backend];
    orders.insert(plan.OrderOfRound(repeat));
  }
  EXPECT_THAT(firsts, testing::AllOf(testing::SizeIs(4), testing::Each(testing::Pair(testing::_, testing::Gt(70)))));
  EXPECT_EQ(orders.size(), 24U);
  EXPECT_EQ(plan.Round(7), MakePlan({}).Round(7));
}

TEST(Ranges, DoubleOrStepAndIncludeBothEnds) {
  EXPECT_THAT(ExpandRanges({"1..6"}), ElementsAre("1", "2", "4", "6"));
  EXPECT_THAT(ExpandRanges({"a=0 .. 10:5", "7"}), ElementsAre("a=0", "a=5", "a=10", "7"));
  EXPECT_THAT(ExpandRanges({"-Xmn256K..4m:x4"}), ElementsAre("-Xmn256k", "-Xmn1m", "-Xmn4m"));
  EXPECT_THAT(ExpandRanges({"1.5x..2.5x:0.5"}), ElementsAre("1.5x", "2x", "2.5x"));
  EXPECT_THAT(ExpandRanges({"-XX:HeapDumpPath=../a"}), ElementsAre("-XX:HeapDumpPath=../a"));
}

RC_GTEST_PROP(Ranges, RiseFromTheFirstToTheLast, (std::uint64_t one, std::uint64_t other)) {
  const auto [first, last] = std::minmax(one, other);
  std::vector<std::uint64_t> values;
  for (const std::string& text : ExpandRanges({fmt::format("{}..{}", first, last)}))
    values.push_back(ParseSize(text, ""));
  RC_ASSERT(values.front() == first && values.back() == last);
  RC_ASSERT(std::ranges::adjacent_find(values, std::greater_equal()) == values.end());
}

TEST(Plan, AnyOptionParameterOrFlagCanBeSwept) {
  const auto slots = [](const Case& test) { return test.job.parameters.at("slots"); };
  EXPECT_THAT(EachCase("set.slots = [8, '1k..2k']", slots), ElementsAre(8, 1024, 2048));
  EXPECT_THAT(EachCase("set = 'slots=64, 128'", slots), ElementsAre(64, 128));
  EXPECT_THAT(EachCase("ops.cache = [1, 2]", [](const Case& test) { return test.job.ops; }), ElementsAre(1, 2));
  EXPECT_THAT(EachCase("heap = '1.5x'", [](const Case& test) { return test.heap_percent; }), ElementsAre(150));
  EXPECT_THAT(EachCase("flags = '-Xmx8m,16m'", [](const Case& test) { return test.heap_bytes / kMiB; }),
              ElementsAre(8, 16));
  EXPECT_THAT(EachCase("flags = '-XX:TLABSize=1m -XX:+/-ZeroTLAB -XX:TLABSize=512..1k'",
                       [](const Case& test) { return test.flags.at(0) + test.flags.back(); }),
              ElementsAre("-XX:+ZeroTLAB-XX:TLABSize=512", "-XX:+ZeroTLAB-XX:TLABSize=1k",
                          "-XX:-ZeroTLAB-XX:TLABSize=512", "-XX:-ZeroTLAB-XX:TLABSize=1k"));
}

RC_GTEST_PROP(Shards, PartTheCasesAndKeepEachJobWhole, ()) {
  const Plan whole = MakePlan(ParseSweep("threads = '1..4'\nheap = '8m..32m'", "my.toml"));
  const int count = *rc::gen::inRange(1, 20);
  std::multiset<Case> cases;
  std::map<Job, int> owners;
  for (int index = 1; index <= count; ++index) {
    for (const Case& test : ShardOf(whole, {index, count}).cases) {
      cases.insert(test);
      RC_ASSERT(owners.try_emplace(test.job, index).first->second == index);
    }
  }
  RC_ASSERT(cases == std::multiset(whole.cases.begin(), whole.cases.end()));
}

RC_GTEST_PROP(SmallestHeap, IsFoundToWithinItsResolutionInFewTrials, ()) {
  const std::uint64_t needed = *rc::gen::inRange<std::uint64_t>(1, std::uint64_t{1} << *rc::gen::inRange(20, 36));
  int probes = 0;
  const std::uint64_t found = SmallestHeapBytes(PlanOf("backends = 'tlab'").front(), [&](const TrialSpec& spec) {
    ++probes;
    return spec.test.heap_bytes >= needed ? TrialStatus::kOk : TrialStatus::kOutOfMemory;
  });
  RC_ASSERT(found >= needed && found - needed <= std::max(2 * kMiB, found / 32));
  RC_ASSERT(probes <= 13);
}

TEST(SmallestHeap, MultiplesAreOfAHeapThatSuitsAllThatItBounds) {
  Plan plan =
      MakePlan(ParseSweep("workloads='cache'\nbackends='tlab,free-list,glibc,cas-bump'\nheap='1x,2.5x'", "my.toml"));
  SizeHeaps(plan, [](const TrialSpec& spec) {
    EXPECT_NE(spec.contender.backend, "glibc");
    if (spec.contender.backend == "cas-bump") return TrialStatus::kCrash;
    return spec.test.heap_bytes >= (spec.contender.backend == "tlab" ? 10 : 20) * kMiB ? TrialStatus::kOk
                                                                                       : TrialStatus::kOutOfMemory;
  });
  EXPECT_EQ(plan.cases[0].heap_bytes, 20 * kMiB);
  EXPECT_EQ(plan.cases[1].heap_bytes, 50 * kMiB);
}

}  // namespace
}  // namespace heaphammer
