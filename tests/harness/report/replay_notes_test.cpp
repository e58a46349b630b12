#include "harness/report/replay_notes.h"

#include <gmock/gmock.h>

namespace heaphammer {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Trial Replayed(const char* backend, double cpu_seconds, std::optional<Recorded> recorded,
               const char* workload = "trace:app.hht") {
  return {.spec = {.test = {.job = {workload, {}, 1, 1000}}, .contender = {backend, Reclaim::kFree}},
          .measured = Measurement{
              .seconds = cpu_seconds, .cpu_seconds = cpu_seconds, .operations = 1000, .recorded = recorded}};
}

std::vector<std::string> PointsOnReplays(const std::vector<Trial>& trials) {
  return ExplainReplays(Summarize(trials)).value_or(Paragraph{}).points;
}

TEST(ReplayNotes, TurnTheReplaysRatioIntoTheMostThatTheProgramCouldGain) {
  const Recorded recorded = {.program_cpu_seconds = 2, .other_processes = 0};
  const std::vector trials = {Replayed("jemalloc", 0.5, recorded), Replayed("glibc", 0.3, recorded),
                              Replayed("tcmalloc", 0.1, recorded)};
  EXPECT_THAT(ExplainReplays(Summarize(trials))->text, HasSubstr("run -- COMMAND"));
  EXPECT_THAT(
      PointsOnReplays(trials),
      ElementsAre(
          "trace:app.hht: the program took 2.00 s of processor time while recorded, and the replay is from 5.0% on "
          "tcmalloc (free) to 25% on jemalloc (free). That 5.00x in the calls is at best 1.25x for the "
          "program."));
}

TEST(ReplayNotes, GiveNoGainForOneContenderNorForAReplayLongerThanTheProgram) {
  EXPECT_THAT(PointsOnReplays({Replayed("glibc", 0.5, Recorded{2})}),
              ElementsAre(AllOf(HasSubstr("25% on glibc"), Not(HasSubstr("at best")))));
  EXPECT_THAT(PointsOnReplays({Replayed("glibc", 3, Recorded{2}), Replayed("tcmalloc", 1, Recorded{2})}),
              ElementsAre(AllOf(HasSubstr("cannot tell"), Not(HasSubstr("at best")))));
}

TEST(ReplayNotes, CompareWithinOneCaseAndNameIt) {
  std::vector trials = {Replayed("glibc", 1.5, Recorded{2}), Replayed("glibc", 0.5, Recorded{2}),
                        Replayed("tcmalloc", 0.1, Recorded{2})};
  trials[0].spec.test.heap_bytes = 128 * kMiB;
  trials[1].spec.test.heap_bytes = trials[2].spec.test.heap_bytes = 64 * kMiB;
  EXPECT_THAT(PointsOnReplays(trials), ElementsAre(AllOf(HasSubstr("heap 64m"), HasSubstr("at best 1.25x"))));
}

TEST(ReplayNotes, SayWhenOnlySomeContendersHadHugePages) {
  std::vector trials = {Replayed("glibc", 0.5, Recorded{2}), Replayed("lab-freelist", 0.1, Recorded{2})};
  trials[1].measured->huge_page_bytes = 2 * kMiB;
  EXPECT_THAT(PointsOnReplays(trials), ElementsAre(Not(HasSubstr("huge pages"))));
  trials[0].measured->huge_page_bytes = 0;
  EXPECT_THAT(PointsOnReplays(trials), ElementsAre(HasSubstr("Only lab-freelist (free) had huge pages")));
}

TEST(ReplayNotes, SayWhatIsLackingAndWhatIsLeftOut) {
  EXPECT_THAT(PointsOnReplays({Replayed("glibc", 1, Recorded{.other_processes = 2}, "trace:old.hht"),
                               Replayed("glibc", 1, std::nullopt, "trace:stored.hht")}),
              ElementsAre(AllOf(HasSubstr("the trace lacks"), HasSubstr("one of the 3 processes")),
                          HasSubstr("followed a warm-up")));
}

TEST(ReplayNotes, AreAbsentUnlessATraceRan) {
  Trial crashed = Replayed("glibc", 1, Recorded{2});
  crashed.status = TrialStatus::kCrash;
  crashed.measured.reset();
  EXPECT_FALSE(ExplainReplays(Summarize(std::vector{crashed, Replayed("glibc", 1, std::nullopt, "churn")})));
}

}  // namespace
}  // namespace heaphammer
