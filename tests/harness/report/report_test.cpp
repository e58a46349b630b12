#include "harness/report/report.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "allocators/platform/units.h"
#include "harness/report/wording.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

using testing::HasSubstr;
using testing::Not;

const Contender kTlab = {"tlab", Reclaim::kGc};
const Contender kCasBump = {"cas-bump", Reclaim::kGc};
const Contender kJemalloc = {"jemalloc", Reclaim::kFree};

class ReportTest : public testing::Test {
 protected:
  // Adds a repeat for each throughput, in millions a second, with the counters of `next_`.
  void Add(std::string_view workload, const Contender& contender, const std::vector<double>& throughputs) {
    for (int repeat = 0; const double throughput : throughputs) {
      Measurement measured = next_;
      measured.seconds = 100 / throughput;
      measured.cpu_seconds = measured.seconds * next_.cpu_seconds;
      trials_.push_back(
          {.spec = {{DefaultJob(FindWorkload(workload)), 512 * kMiB}, contender, repeat++}, .measured = measured});
    }
  }

  std::string Answer() const {
    std::string text;
    for (const Paragraph& paragraph : MakeReport(trials_, {}).answer) {
      text += fmt::format("{} {}\n", paragraph.text, fmt::join(paragraph.points, " "));
    }
    return text;
  }

  Row FirstRow() const { return MakeReport(trials_, {}).table.sections.front().rows.front(); }

  Measurement next_ = {
      .cpu_seconds = 1, .operations = 100'000'000, .peak_rss_bytes = 10 * kMiB, .cores = 2, .collections = {5, 1}};
  std::vector<Trial> trials_;
};

TEST_F(ReportTest, EachCellHasItsKnownValue) {
  next_.contention = {.cas_failures = 12'345, .refills = 7};
  next_.fragmentation = {
      .allocated_bytes = 1000, .buffer_waste_bytes = 12, .free_bytes = 400, .largest_free_bytes = 100};
  next_.pause_ns = {.max = 2'500'000};
  Add("churn", kTlab, {110, 90, 100});
  Add("churn", kJemalloc, {39, 41});
  EXPECT_THAT(FirstRow().cells, testing::ElementsAre("tlab", "gc", "100", "10%", "2.50x", "1.0", "10.0", "12.3k", "0",
                                                     "7", "1.2%", "75%", "5+1", "2.50"));
  EXPECT_EQ(FirstRow().remark, "");
}

TEST_F(ReportTest, TheAnswerGivesTheWinnerItsCostAndTheCauses) {
  Add("churn", kJemalloc, {50, 50});
  Add("cache", kJemalloc, {5, 5});
  next_.contention = {.cas_attempts = 200'000'000, .cas_failures = 100'000'000};
  Add("churn", kCasBump, {40, 40});
  Add("cache", kCasBump, {4, 4});
  next_.contention = {.cas_attempts = 100'000};
  Add("churn", kTlab, {400, 400});
  next_.peak_rss_bytes = 90 * kMiB;
  next_.cpu_seconds = 4;
  Add("cache", kTlab, {10, 10});
  const std::string answer = Answer();
  EXPECT_THAT(answer, HasSubstr("Fastest here: tlab (gc). It has 4.00x the throughput of jemalloc (free)"));
  EXPECT_THAT(answer, HasSubstr("from 2.00x on cache with 1 thread to 8.00x on churn"));
  EXPECT_THAT(answer, HasSubstr("3.00x the peak memory of jemalloc (free)"));
  EXPECT_THAT(answer, HasSubstr("at its largest 90.0 MiB against 10.0 MiB on cache"));
  EXPECT_THAT(answer, HasSubstr("4.0 against 1.0 on cache with 1 thread; for equal processor time it has 2.00x"));
  EXPECT_THAT(answer, HasSubstr("cas-bump (gc), 20%. Its allocations go through shared state. Measured: 2000 shared "
                                "atomics in 1000 operations, up to 50% of them contended"));
}

TEST_F(ReportTest, ALeadWithinTheSpreadIsTooCloseToCall) {
  Add("churn", kTlab, {95, 120, 130});
  Add("churn", kCasBump, {90, 100, 100});
  Add("churn", kJemalloc, {50, 50, 50});
  EXPECT_THAT(Answer(), HasSubstr("tlab (gc), though too close to call against cas-bump (gc). "));
}

TEST_F(ReportTest, AContenderThatFailedCannotWin) {
  Add("churn", kTlab, {900, 900});
  trials_.back().status = TrialStatus::kWrongResult;
  trials_.back().detail = "<b>&";
  Add("churn", kCasBump, {100, 100});
  Add("churn", kJemalloc, {50, 50});
  EXPECT_THAT(Answer(), HasSubstr("Fastest here: cas-bump"));
  EXPECT_THAT(Answer(), HasSubstr("tlab (gc): 1 trial"));
  EXPECT_THAT(RenderText(MakeReport(trials_, {})), HasSubstr("wrong-result in 1 of 2: <b>&\n"));
  EXPECT_THAT(RenderHtml(MakeReport(trials_, {})), HasSubstr("wrong-result in 1 of 2: &lt;b>&amp;</td>"));
}

TEST_F(ReportTest, SaysWhatWouldMislead) {
  next_.collections = {};
  Add("churn", kTlab, {20'000});
  trials_.back().spec.test.job.threads = 3;
  EXPECT_EQ(FirstRow().remark, "never collected; under 10 ms");
  EXPECT_THAT(Answer(), HasSubstr("More threads than cores in 1 case"));
  trials_.back().measured->collections.minor = 1;
  trials_.back().measured->fragmentation = {.allocated_bytes = 100, .promoted_bytes = 60};
  EXPECT_EQ(FirstRow().remark, "no full GC; under 10 ms");
}

TEST_F(ReportTest, AWideSpreadIsCalledNoisy) {
  Add("churn", kTlab, {60, 100, 101});
  EXPECT_EQ(FirstRow().remark, "noisy");
}

TEST_F(ReportTest, SanitizedTimingsAreLabelledAndNotRanked) {
  Add("churn", kTlab, {100});
  Add("churn", kCasBump, {10});
  for (Trial& trial : trials_) trial.spec.test.flavour = Flavour::kThread;
  EXPECT_THAT(RenderText(MakeReport(trials_, {})),
              testing::AllOf(HasSubstr("[timed under ThreadSanitizer]"), Not(HasSubstr("Fastest"))));
}

TEST(Wording, RoundingNeverAddsADigit) {
  EXPECT_EQ(Figure(9.996), "10.0");
  EXPECT_EQ(Figure(0.01234), "0.0123");
  EXPECT_EQ(Tally(999'700), "1.00M");
  EXPECT_EQ(Percent(0.0996), "10%");
  EXPECT_EQ(Percent(1e-9), "<0.1%");
}

}  // namespace
}  // namespace heaphammer
