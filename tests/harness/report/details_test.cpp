#include "harness/report/details.h"

#include <gmock/gmock.h>

#include "workloads/catalog.h"

namespace heaphammer {
namespace {

using testing::ElementsAre;

class DetailsTest : public testing::Test {
 protected:
  void AddRepeat() {
    const TrialSpec spec = {test_, {"tlab"}, static_cast<int>(trials_.size())};
    trials_.push_back({.spec = spec, .measured = next_});
  }

  std::vector<Row> RowsOf(std::string_view title) const {
    for (const Table& table : MakeDetailTables(Summarize(trials_))) {
      if (table.sections.front().title.starts_with(title)) return table.sections.front().rows;
    }
    return {};
  }

  Case test_ = {.job = DefaultJob(FindWorkload("churn")),
                .heap_bytes = 512 * kMiB,
                .measures = {.latency = true, .contention = true, .memory = true}};
  Measurement next_ = {.seconds = 1, .operations = 1000, .cores = 2};
  std::vector<Trial> trials_;
};

TEST_F(DetailsTest, ThereAreNoneUnlessAskedFor) {
  test_.measures = {};
  AddRepeat();
  EXPECT_TRUE(MakeDetailTables(Summarize(trials_)).empty());
  EXPECT_FALSE(ExplainFullCollections(Summarize(trials_)));
}

TEST_F(DetailsTest, PercentilesAreMediansOfTheRepeatsAndTheMaximumIsTheWorst) {
  test_.measures.rate = 2000;
  next_.latency = {.timer_ns = 20, .achieved_rate = 1500};
  for (const std::uint64_t scale : {3, 1, 2}) {
    next_.latency_ns = {10 * scale, 1000 * scale, 100'000 * scale, 1'000'000'000 * scale, 0, 30, 5'000'000, 12'345};
    AddRepeat();
  }
  const Row row = RowsOf("Latency").at(0);
  EXPECT_THAT(row.cells, ElementsAre("tlab", "gc", "from when due", "12.3k", "20 ns", "30 ns", "2.00 us", "200 us",
                                     "5.00 ms", "3.00 s"));
  EXPECT_THAT(row.remark, testing::StartsWith("the timer's 20 ns included; FELL BEHIND"));
}

TEST_F(DetailsTest, ContentionIsGivenForEachThousandAllocations) {
  next_.allocations = 4000;
  next_.contention = {.cas_attempts = 200, .cas_failures = 50, .cas_sites = {{"chunk", 200, 50}}};
  AddRepeat();
  EXPECT_THAT(RowsOf("Contention").at(1).cells, ElementsAre("", "", "  CAS chunk", "200", "50.0", "50", "25%", "-"));
}

TEST_F(DetailsTest, MemoryLeavesOutWhatWasNotReported) {
  next_.fragmentation = {.peak_live_bytes = 3 * kMiB, .peak_resident_bytes = 9 * kMiB};
  next_.memory = {.timeline = {.live_bytes = {0, kMiB, 3 * kMiB}, .resident_bytes = {kMiB, 9 * kMiB, 9 * kMiB}}};
  AddRepeat();
  const std::vector<Row> rows = RowsOf("Memory");
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_THAT(rows[0].cells, ElementsAre("tlab", "gc", "live", "3.00 MiB", "1.00x", "| .-|"));
  EXPECT_THAT(rows[1].cells, ElementsAre("", "", "resident", "9.00 MiB", "3.00x", "|.@@|"));
  EXPECT_TRUE(RowsOf("Free memory").empty());
}

TEST_F(DetailsTest, TheCauseOfFrequentFullCollectionsNamesItsCase) {
  next_.frequent_full_cause = "because of large objects";
  AddRepeat();
  EXPECT_THAT(ExplainFullCollections(Summarize(trials_))->points,
              ElementsAre(testing::MatchesRegex("tlab .gc. on churn.*: because of large objects")));
}

}  // namespace
}  // namespace heaphammer
