#include "harness/report/report.h"

#include <sstream>

#include "harness/report/user_text.h"
#include "harness/report/wording.h"
#include "tests/harness/report/made_up_trials.h"

namespace heaphammer {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using ReportTest = MadeUpTrials;

TEST_F(ReportTest, EachCellHasItsKnownValue) {
  next_.contention = {.cas_failures = 12'345, .refills = 7};
  next_.fragmentation = {
      .allocated_bytes = 1000, .buffer_waste_bytes = 12, .free_bytes = 400, .largest_free_bytes = 100};
  next_.pause_ns = {.max = 2'500'000};
  next_.huge_page_bytes = 4 * kMiB;
  // Times of 0.98, 1.02 and 1 s have a standard error of 1.155%, and Student's t for them is 4.303.
  Add("churn", kTlab, {100 / 0.98, 100 / 1.02, 100});
  Add("churn", kJemalloc, {40 / 0.98, 40 / 1.02, 40});
  EXPECT_THAT(FirstRow().cells, ElementsAre("tlab", "gc", "100", "5.1%", "2.50x", "2.50-2.50", "1.0", "10.0", "12.3k",
                                            "0", "7", "4.00", "1.2%", "75%", "5+1", "2.50"));
  EXPECT_EQ(FirstRow().remark, "");
}

TEST_F(ReportTest, TheAnswerGivesTheWinnerItsMemoryAndItsRange) {
  Add("churn", kJemalloc, {50, 50});
  Add("cache", kJemalloc, {5, 5});
  next_.contention = {.cas_attempts = 200'000'000, .cas_failures = 100'000'000};
  next_.peak_rss_bytes = 5 * kMiB;
  Add("churn", kCasBump, {40, 40});
  Add("cache", kCasBump, {20, 20});
  next_.contention = {.cas_attempts = 100'000};
  next_.peak_rss_bytes = 10 * kMiB;
  Add("churn", kTlab, {400, 400});
  next_.peak_rss_bytes = 90 * kMiB;
  next_.cpu_seconds = 4;
  Add("cache", kTlab, {10, 10});
  EXPECT_THAT(
      Made().answer,
      ElementsAre("Fastest here: tlab (gc). It has 4.00x (4.00 to 4.00) the speed of jemalloc.",
                  "Peak memory: tlab takes 3.00x (3.00 to 3.00) that of jemalloc, and cas-bump only 0.50x.",
                  "By case: 2.00x on cache with 1 thread to 8.00x on churn with 1 thread; another wins 1 of 2."));
  EXPECT_THAT(
      Said(),
      AllOf(HasSubstr("churn: tlab (gc). It has 8.00x (8.00 to 8.00) the speed of jemalloc (free), in up to 10.0 MiB"),
            HasSubstr("at its largest 90.0 MiB against 10.0 MiB on cache"),
            HasSubstr("It takes 0.50x (0.50 to 0.50) the processor time"),
            HasSubstr("cas-bump (gc): 2000 shared atomics in 1000 ops, up to 50% contended")));
}

TEST_F(ReportTest, ALeadWithinTheSpreadNamesNoSingleWinner) {
  Add("churn", kTlab, {95, 120, 110});
  Add("churn", kCasBump, {100, 100, 100});
  EXPECT_THAT(Made().answer.front(), testing::StartsWith("Indistinguishable: tlab and cas-bump. "));
  Add("churn", kJemalloc, {50, 50, 50});
  EXPECT_THAT(Made().answer.front(), testing::StartsWith("Fastest here: tlab or cas-bump. tlab has 2.15x ("));
}

TEST_F(ReportTest, OneRepeatHasNoIntervalAndIsNeverIndistinguishable) {
  for (const char* flag : {"-XX:-ZeroTLAB", "-XX:+ZeroTLAB"}) {
    flags_ = {flag};
    Add("churn", kTlab, {290});
    Add("churn", kJemalloc, {50});
  }
  EXPECT_EQ(Made().answer.front(), "Fastest here: tlab (gc). It has 5.80x the speed of jemalloc, with no interval.");
  EXPECT_THAT(Said(), Not(HasSubstr("ndistinguishable")));
}

TEST_F(ReportTest, AContenderThatFailedCannotWin) {
  Add("churn", kTlab, {900, 900});
  SpoilLast(1, TrialStatus::kWrongResult, "<b>&");
  Add("churn", kCasBump, {100, 100});
  Add("churn", kJemalloc, {50, 50});
  EXPECT_THAT(Made().answer, ElementsAre(HasSubstr("Fastest here: cas-bump"), testing::_,
                                         "Not ranked, for not completing every case: tlab (gc)."));
  EXPECT_THAT(Said(), HasSubstr("Failed: - tlab (gc): 1 trial. On churn with 1 thread, wrong-result: <b>&"));
  EXPECT_THAT(RenderHtml(std::vector{Made()}), HasSubstr("wrong-result in 1 of 2: &lt;b&gt;&amp;</td>"));
}

TEST_F(ReportTest, AnUnsupportedPairingLeavesTheAnswerToTheOtherCases) {
  Add("churn", kTlab, {100, 100});
  Add("churn", kJemalloc, {50, 50});
  Add("weak", kTlab, {100, 100});
  Add("weak", kJemalloc, {50, 50});
  SpoilLast(2, TrialStatus::kUnsupported, "it needs the generational heap");
  EXPECT_THAT(Made().answer, ElementsAre(HasSubstr("Fastest here: tlab (gc). It has 2.00x"), testing::_,
                                         "This rests on the 1 of 2 cases that the ranked all completed."));
}

TEST_F(ReportTest, OneThatCompletedSomeCasesIsDrawnApartAndCannotLead) {
  for (const char* workload : {"churn", "cache"}) {
    Add(workload, kJemalloc, {50, 50});
    Add(workload, kGlibc, {25, 25});
    Add(workload, kTlab, {200, 200});
  }
  SpoilLast(2, TrialStatus::kOutOfMemory, "");
  const Report report = Made();
  EXPECT_THAT(report.answer, ElementsAre(HasSubstr("Fastest here: jemalloc (free). It has 2.00x"), testing::_,
                                         HasSubstr("Where it completed, tlab (gc) was faster still.")));
  EXPECT_EQ(report.chart->entries.at(2).why_unranked, "1 of 2 cases");
  EXPECT_NEAR(report.chart->entries.at(2).speed.ratio.value(), 4, 1e-9);
}

TEST_F(ReportTest, AFaultOfTheMachineIsNotHeldAgainstTheAllocator) {
  Add("churn", kJemalloc, {50, 50, 50});
  Add("churn", kTlab, {100, 100, 100});
  SpoilLast(1, TrialStatus::kMachineFault, "cannot fork");
  EXPECT_THAT(Made().answer.front(), HasSubstr("Fastest here: tlab (gc). It has 2.00x"));
  EXPECT_THAT(Made().failures, testing::IsEmpty());
  EXPECT_THAT(Said(),
              AllOf(HasSubstr("not held against the allocator: - tlab (gc): 1 trial"), Not(HasSubstr("Failed"))));
}

TEST_F(ReportTest, SaysWhatWouldMislead) {
  next_.collections = {};
  Add("churn", kTlab, {100'000});
  trials_.back().spec.test.job.threads = 3;
  Measurement& measured = *trials_.back().measured;
  measured.scheduling = {.starved = 0.33};
  EXPECT_EQ(FirstRow().remark, "never collected; under 2 ms");
  EXPECT_THAT(Said(), HasSubstr("More threads than cores in 1 case"));
  measured.collections.minor = 1;
  measured.fragmentation = {.allocated_bytes = 100, .promoted_bytes = 60};
  measured.cores = 4;
  measured.cpu_seconds /= 2;
  EXPECT_EQ(FirstRow().remark, "no full GC; starved; under 2 ms");
  measured.scheduling.reset();
  EXPECT_EQ(FirstRow().remark, "no full GC; waited; under 2 ms");
}

TEST_F(ReportTest, ABiasInTheLeadIsPartOfTheAnswer) {
  Add("churn", kJemalloc, {50, 50});
  next_.collections = {};
  Add("churn", kTlab, {100, 100});
  EXPECT_EQ(Made().answer.at(2), "Read with care: tlab is marked \"never collected\".");
}

TEST_F(ReportTest, ASlowdownInSomeTrialsCountsInFullAndIsNamed) {
  std::vector<double> throughputs(20, 100);
  throughputs[3] = throughputs[9] = throughputs[16] = 10;
  Add("churn", kTlab, throughputs);
  EXPECT_EQ(FirstRow().cells.at(2), "42.6");  // The mean time is 2.35 s.
  EXPECT_EQ(FirstRow().remark, "two speeds: 3 of 20 took 10.0x as long");
}

TEST_F(ReportTest, ARepeatIsSetAsideOnlyForWaitingLongerForACoreThanMost) {
  next_.scheduling = {.starved = 0.01};
  Add("churn", kTlab, {100, 100, 50, 100, 100});
  Add("churn", kJemalloc, {50, 50, 50, 50, 50});
  EXPECT_EQ(FirstRow().cells.at(2), "83.3");
  trials_[2].measured->scheduling->starved = 0.4;
  EXPECT_EQ(FirstRow().cells.at(2), "100");
  EXPECT_EQ(FirstRow().cells.at(5), "2.00-2.00");
  EXPECT_EQ(FirstRow().remark, "set aside: 1 starved, and took 2.00x as long");
  for (Trial& trial : std::span(trials_).first(4)) trial.measured->scheduling->starved = 0.4;
  EXPECT_EQ(FirstRow().cells.at(2), "83.3");
  EXPECT_THAT(FirstRow().remark, testing::StartsWith("starved"));
}

TEST_F(ReportTest, SpeedsThatChangeInRunsHaveNoSureInterval) {
  Add("churn", kTlab, {100, 101, 99, 100, 100, 101, 99, 100, 33, 34, 33, 33});
  EXPECT_EQ(FirstRow().cells.at(3), "?");
  EXPECT_THAT(FirstRow().remark, HasSubstr("drifted"));
}

TEST_F(ReportTest, AWideIntervalIsCalledNoisy) {
  Add("churn", kTlab, {85, 100, 115});
  EXPECT_EQ(FirstRow().remark, "noisy");
}

TEST_F(ReportTest, SanitizedTimingsAreLabelledAndNotRanked) {
  Add("churn", kTlab, {100});
  Add("churn", kCasBump, {10});
  for (Trial& trial : trials_) trial.spec.test.flavour = Flavour::kThread;
  EXPECT_THAT(Said(), AllOf(HasSubstr("[timed under ThreadSanitizer]"), HasSubstr("2 trials ran clean"),
                            Not(HasSubstr("Fastest"))));
}

TEST_F(ReportTest, PairingSeesThroughDriftThatFallsOnBoth) {
  Add("churn", kTlab, {55, 110, 165, 82.5});
  Add("churn", kJemalloc, {50, 100, 150, 75});
  EXPECT_THAT(Said(), HasSubstr("Fastest here: tlab (gc). It has 1.10x (1.10 to 1.10)"));
  for (Trial& trial : std::span(trials_).first(4)) trial.spec.repeat += 4;
  EXPECT_THAT(Said(), HasSubstr("It has 1.10x the speed of jemalloc, with no interval."));
}

TEST_F(ReportTest, NamesTheSmallestBufferThatIsNearlyTheBest) {
  for (const auto& [size, speed] : {std::pair("1m", 98.0), {"64k", 100}, {"4k", 96}, {"256", 94}, {"0", 99}}) {
    flags_ = {fmt::format("-XX:TLABSize={}", size)};
    Add("churn", kTlab, {speed, speed});
    Add("churn", {.backend = "mine", .defined_as = "boehm"}, {50, 50});
  }
  EXPECT_THAT(
      Made().findings.front().points,
      ElementsAre("churn with 1 thread, tlab (gc): 4k, with 0.96x (0.96 to 0.96) the throughput of the best, 64k."));
  const Plot plot = Made().plots.front();
  EXPECT_EQ(plot.x.title, "TLABSize");
  EXPECT_EQ(plot.lines.at(0).points.at(2).x, 4096);
  EXPECT_NEAR(plot.lines.at(0).points.at(2).y, 96, 1e-6);
}

TEST_F(ReportTest, OnlyTimedPausesAreNamedAsACause) {
  next_.pause_ns = Percentiles{};
  Add("churn", kTlab, {100, 100});
  next_.pause_ns.reset();
  Add("churn", {"spins.c", Reclaim::kFree}, {1, 1});
  Add("churn", {"untimed", Reclaim::kGc}, {50, 50});
  next_.collections = {.minor = 3, .full = 1, .minor_ns = 200'000'000, .full_ns = 200'000'000};
  Add("churn", {"hotspot-g1", Reclaim::kGc}, {50, 50});
  next_.collections.full_ns = 1'800'000'000;
  Add("churn", {"hotspot-serial", Reclaim::kGc}, {25, 25});
  EXPECT_THAT(Made().findings.front().points,
              ElementsAre("tlab (gc): paused 0% of the time.", "hotspot-g1 (gc): paused 20% of the time.",
                          "hotspot-serial (gc): paused 50% of the time, which is most of its gap to the fastest."));
}

TEST_F(ReportTest, DefinedContendersAreComparedWithTheFirstAndShowTheirOptionsOnce) {
  for (const char* workload : {"gone.cpp", "churn"}) {
    Add(workload, {.backend = "one", .reclaim = Reclaim::kFree, .defined_as = "jemalloc"}, {50, 50});
    for (Trial& trial : std::span(trials_).last(2)) trial.options = "MALLOC_CONF=narenas:1 jemalloc";
    Add(workload, {.backend = "two", .reclaim = Reclaim::kFree, .defined_as = "gone.c"}, {75, 75});
  }
  const Report report = Made();
  EXPECT_THAT(report.options->points, ElementsAre("one is MALLOC_CONF=narenas:1 jemalloc", "two is gone.c"));
  EXPECT_EQ(report.tables.front().headings.at(4).title, "one");
  EXPECT_EQ(report.tables.front().sections.front().rows.at(1).cells.at(4), "1.50x");
}

TEST_F(ReportTest, OptionsThatOnlyTheConditionsHoldAreShown) {
  conditions_ = {{"jemalloc", "/lib/libjemalloc.so.2 MALLOC_CONF=thp:always"}, {"glibc", "/lib/libc.so.6"}};
  Add("churn", kJemalloc, {50});
  Add("churn", kGlibc, {50});
  EXPECT_EQ(Made().options->text, "Options: jemalloc with MALLOC_CONF=thp:always");
}

TEST_F(ReportTest, UnequalHugePagesGetACaveat) {
  next_.huge_page_bytes = 8 * kMiB;
  Add("churn", kJemalloc, {50});
  Add("churn", kGlibc, {50});
  EXPECT_THAT(Said(), Not(HasSubstr("Unequal")));
  trials_.back().measured->huge_page_bytes = 0;
  EXPECT_THAT(Said(), HasSubstr("in 1 case, which can move speed and memory: glibc (free) ended with far fewer."));
}

TEST_F(ReportTest, ACommandIsShownByItsRuns) {
  const Case sqlite = {.job = {"sqlite", {}, 4, 1}, .command = Invocation{{"sqlite3", ":memory:"}, "my script.sql"}};
  next_.operations = 1;
  next_.process = {.user_seconds = 0.3,
                   .system_seconds = 0.05,
                   .minor_faults = 12'345,
                   .time_us = {1000, 2000},
                   .resident_bytes = {kMiB, 3 * kMiB}};
  AddTimes(sqlite, kJemalloc, {0.49, 0.5, 0.51});
  next_.process->shim_seconds = 0.025;
  AddTimes(sqlite, {"lab-freelist", Reclaim::kFree}, {0.245, 0.25, 0.255});
  trials_.back().detail = "its output varies";
  EXPECT_THAT(Said(), HasSubstr("sqlite: its output varies."));
  const Report report = Made();
  const Table& table = report.tables.front();
  EXPECT_EQ(table.sections.front().title, "sqlite: sqlite3 :memory: < 'my script.sql'");
  std::map<std::string, std::string> cells;
  const Row& row = table.sections.front().rows.at(1);
  for (std::size_t at = 0; at < table.headings.size(); ++at) cells[table.headings[at].title] = row.cells.at(at);
  EXPECT_THAT(cells, testing::IsSupersetOf(std::map<std::string, std::string>{{"s a run", "0.250"},
                                                                              {"jemalloc", "2.00x"},
                                                                              {"peak MiB", "10.0"},
                                                                              {"user s", "0.300"},
                                                                              {"system s", "0.0500"},
                                                                              {"minor faults", "12.3k"},
                                                                              {"shim s", "0.0250"}}));
  EXPECT_EQ(row.remark, "shim: 10% of the time");
  EXPECT_THAT(Said(), Not(testing::ContainsRegex("thread|Mops|heap ")));
  EXPECT_EQ(report.plots.back().topic->key, "command-memory");
  EXPECT_EQ(report.plots.back().lines.at(0).points.at(1).y, 3);
}

TEST_F(ReportTest, AReplayIsExplainedWithTheAnswer) {
  Add("trace:gone.hht", kJemalloc, {50, 50});
  Add("trace:gone.hht", kGlibc, {25, 25});
  EXPECT_THAT(Said(), HasSubstr(Made().answer.back() + " A replay times"));
}

TEST_F(ReportTest, WithAPageTheTextFitsAScreenAndEndsWithTheAnswer) {
  next_.contention = {.cas_attempts = 5000, .cas_failures = 100};
  next_.pause_ns = Percentiles{.total = 1000};
  for (const char* workload : {"churn", "mixed", "trees", "cache"}) {
    for (const int threads : {1, 2}) {
      Add(workload, kCasBump, {10, 10, 10, 10, 3, 3});
      Add(workload, kTlab, {300, 310, 290, 300, 200, 300});
      Add(workload, {"lab-freelist"}, {300, 290, 310, 300, 300, 290});
      Add(workload, kJemalloc, {100, 101, 100, 99, 100, 100});
      for (Trial& trial : std::span(trials_).last(24)) trial.spec.test.job.threads = threads;
    }
  }
  Report report = Made();
  EXPECT_THAT(RenderText(report), HasSubstr("CAS retry"));
  report.has_page = true;
  std::vector<std::string> lines;
  std::istringstream text(RenderText(report));
  for (std::string line; std::getline(text, line);)
    EXPECT_LE(Columns(lines.emplace_back(line)), kScreenColumns) << line;
  EXPECT_LT(lines.size(), kScreenLines);
  EXPECT_EQ(std::vector(lines.end() - 3, lines.end()), report.answer);
}

TEST(Wording, RoundingNeverAddsADigit) {
  EXPECT_EQ(Rounded(9.996), "10.0");
  EXPECT_EQ(Rounded(0.01234), "0.0123");
  EXPECT_EQ(Abbreviated(999'700), "1.00M");
  EXPECT_EQ(Percent(0.0996), "10%");
  EXPECT_EQ(Percent(1e-9), "<0.1%");
}

}  // namespace
}  // namespace heaphammer
