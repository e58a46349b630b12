// The page, its figures and the CSV file.
#include <rapidcheck/gtest.h>

#include <fstream>
#include <sstream>

#include "harness/report/csv.h"
#include "harness/report/drawing.h"
#include "harness/report/metric_values.h"
#include "harness/report/plot_script.h"
#include "harness/report/user_text.h"
#include "tests/harness/report/made_up_trials.h"
#include "tests/harness/scratch_folder.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;
using testing::Not;

// Has something for every kind of figure, and a backend whose name is Latin-1, and markup in every language that it
// meets.
class PageTest : public MadeUpTrials {
 protected:
  PageTest() {
    next_.contention = {.cas_attempts = 5000, .cas_failures = 100};
    next_.pause_ns = next_.latency_ns = {10, 200, 3000, 40'000};
    next_.utilisation = {{1000, 10'000}, {0, 800}};
    next_.memory = {.timeline = {{1000, 2000}, {kMiB, kMiB}, {2 * kMiB, 3 * kMiB}, {4 * kMiB, 5 * kMiB}},
                    .holes = Holes{.extent_bytes = 8 * kMiB, .map_permille = {0, 500, 1000, 250}}};
    for (const int threads : {1, 2}) {
      Add("churn", kTlab, {100, 104, 99});
      Add("churn", {kOddName, Reclaim::kGc}, {50, 52, 51});
      for (Trial& trial : std::span(trials_).last(6)) trial.spec.test.job.threads = threads;
    }
    Add("cache", {kOddName, Reclaim::kGc}, {5});
    Draw();
  }

  void Draw() {
    reports_ = {Made()};
    files_ = DrawFigures(reports_);
  }

  static constexpr const char* kOddName = "=`id`'\"<script>%s@_{,\xe9.c";
  std::vector<Report> reports_;
  std::map<std::string, std::string> files_;
};

TEST_F(PageTest, NamesStayTextAndKeepTheirColour) {
  for (const auto& [name, svg] : files_) EXPECT_THAT(svg, HasSubstr(">=`id`'\"&lt;script&gt;%s@_{,é.c")) << name;
  std::set<std::string_view> topics;
  for (const Plot& plot : reports_.front().plots) {
    topics.insert(plot.topic->key);
    EXPECT_THAT(plot.svg, HasSubstr("rgb(213,  94,   0)")) << plot.title;
    EXPECT_EQ(plot.svg.find("rgb(  0, 114, 178)") != std::string::npos, plot.title.starts_with("churn")) << plot.title;
  }
  EXPECT_THAT(reports_.front().legend.at(1).svg, HasSubstr("#d55e00"));
  EXPECT_THAT(topics, testing::UnorderedElementsAre("scaling", "throughput", "time-memory", "latency", "pauses",
                                                    "utilisation", "contention", "memory", "fragmentation", "holes"));
  EXPECT_THAT(RenderHtml(reports_), testing::AllOf(Not(HasSubstr("<script")), Not(HasSubstr("\xe9"))));
  EXPECT_THAT(RenderText(reports_.front()), testing::AllOf(HasSubstr(",é.c"), Not(HasSubstr("\xe9"))));
  EXPECT_THAT(RenderCsv(std::vector{Results{trials_}}),
              HasSubstr("\r\nchurn,\"'=`id`'\"\"<script>%s@_{,é.c\",gc,gc,1,100000000,0,,536870912,,,none,"));
}

TEST_F(PageTest, OpensWithTheRankingThenTheAnswerAndHasOneLegend) {
  const std::string page = RenderHtml(reports_);
  const std::size_t ranking = page.find(files_.at("ranking.svg"));
  EXPECT_LT(ranking, page.find("<p>"));
  EXPECT_EQ(page.find("<p>"), page.find("<p>Fastest here"));
  for (const Plot& plot : reports_.front().plots) {
    if (!plot.has_rows()) EXPECT_THAT(plot.svg, Not(HasSubstr("tlab (gc)"))) << plot.title;
  }
  EXPECT_THAT(page, HasSubstr("</svg>tlab (gc)</span>"));
  EXPECT_THAT(files_.at("scaling-churn.svg"), HasSubstr(">tlab (gc)<"));
}

TEST_F(PageTest, ABrowserFitsItToWideAndNarrowScreensWithNoOtherFile) {
  if (!RunProcess({{"chromium", "--version"}}).ok()) GTEST_SKIP() << "needs chromium on PATH";
  if (std::filesystem::exists("/snap/bin/chromium")) GTEST_SKIP() << "a snap cannot read files in /tmp";
  Add("churn", {"allocators/experiments/a-rather-long-folder/size_classes_of_48_bytes.cpp@HEAD~12", Reclaim::kFree},
      {1, 9});
  Draw();
  const ScratchFolder scratch;
  std::ofstream(scratch.path() / "report.html") << RenderHtml(reports_);
  Command browser = {.arguments = {"chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-sync",
                                   "--disable-background-networking", "--disable-component-update",
                                   "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files",
                                   "--user-data-dir=" + (scratch.path() / "profile").string(), "--dump-dom",
                                   "file://" + (scratch.path() / "inspect.html").string()},
                     .timeout = std::chrono::minutes(2)};
  if (geteuid() == 0) browser.arguments.emplace_back("--no-sandbox");
  std::filesystem::copy(HEAPHAMMER_SOURCE_DIR "/tests/harness/report/inspect.html", scratch.path());
  const std::string seen = RunProcess(browser).output;
  EXPECT_THAT(seen.substr(seen.rfind("</script>") + 1),
              HasSubstr(fmt::format("<p>1400 px: {0} figures; faults: none</p><p>360 px: {0} figures; faults: none</p>",
                                    files_.size())));
}

using CsvTest = MadeUpTrials;

TEST_F(CsvTest, TheLeadingColumnsKeepTheirOrderAndEveryMetricHasOne) {
  next_.contention = {.lock_waits = 7};
  next_.scheduling = {.starved = 0.25};
  next_.process = {.minor_faults = 99};
  Add("churn", kTlab, {100});
  trials_.back().options = "A=1";
  const std::string csv = RenderCsv(std::vector{Results{trials_}});
  EXPECT_THAT(
      csv,
      testing::StartsWith(
          "workload,backend,reclaim,mode,threads,ops,seed,parameters,heap_bytes,heap_percent,flags,sanitize,rate,"
          "repeat,"
          "status,detail,seconds,cpu_seconds,operations,operations_per_second,checksum,peak_rss_bytes,leaked_bytes,"
          "minor_collections,full_collections,cas_attempts,cas_failures,other_atomics,locks,lock_waits,refills,"
          "allocated_bytes,promoted_bytes,buffer_waste_bytes,free_bytes,largest_free_bytes,peak_live_bytes,"
          "peak_held_bytes,latency_p50_ns,latency_p99_ns,latency_p999_ns,latency_p9999_ns,latency_max_ns,pause_p50_ns,"
          "pause_p99_ns,pause_p999_ns,pause_max_ns,pause_total_ns,host,machine,build,"));
  std::istringstream names(csv.substr(0, csv.find('\r')));
  std::istringstream fields(csv.substr(csv.find('\n') + 1));
  std::map<std::string, std::string> row;
  for (std::string name; std::getline(names, name, ',');) std::getline(fields, row[name], ',');
  EXPECT_GT(row.size(), Metrics().size());
  EXPECT_THAT(row, testing::IsSupersetOf(std::map<std::string, std::string>{{"lock_waits", "7"},
                                                                            {"cas_attempts", ""},
                                                                            {"minor_collections", "5"},
                                                                            {"pause_max_ns", ""},
                                                                            {"options", "A=1"},
                                                                            {"scheduling.starved", "0.25"},
                                                                            {"process.minor_faults", "99"},
                                                                            {"process.shim_seconds", ""}}));
}

// gnuplot blanks the centre of each bar, so a bar that is drawn later would hide a marker.
TEST(PlotScript, DrawsEveryErrorBarBeforeAnyMarker) {
  const Topic topic = {"scaling", "Scaling", ""};
  Plot plot = {&topic, "churn", Plot::Shape::kMarkedLines, {"threads"}, {"Mops/s"}};
  Pens pens;
  for (const Contender& contender : {kTlab, kCasBump}) {
    plot.lines.push_back({contender, {{1, 5, 4, 6}, {2, 9, 8, 10}}});
    pens.Add(contender);
  }
  const std::string commands = ScriptFor(std::array{&plot}, pens).commands;
  ASSERT_THAT(commands, testing::AllOf(HasSubstr("with yerrorbars"), HasSubstr("with linespoints")));
  EXPECT_LT(commands.rfind("with yerrorbars"), commands.find("with linespoints"));
}

TEST(UserText, KeepsUtf8ReadsTheRestAsLatin1AndDropsControls) {
  EXPECT_EQ(Printable("é \xe9t\xe9 \x1b[2J \xed\xa0\xbf"), "é été  [2J í\u00a0¿");
  EXPECT_EQ(Columns("é日本"), 5U);
}

RC_GTEST_PROP(UserText, AnyBytesAreCutIntoPiecesThatFitAndLoseNothing, (const std::string& bytes)) {
  std::string joined;
  for (const std::string& piece : Pieces(bytes, 8)) {
    RC_ASSERT(Columns(piece) <= 8U);
    joined += Printable(piece);
  }
  RC_ASSERT(joined == Printable(bytes));
  RC_ASSERT(Columns(Shortened(bytes, 12)) <= 12U);
}

}  // namespace
}  // namespace heaphammer
