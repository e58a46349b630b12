#include "harness/check/search/exhaustion.h"
#include "harness/check/search/sampler.h"
#include "harness/check/worker/budget.h"
#include "harness/check/worker/finding_log.h"
#include "harness/check/worker/search.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kProbeCost = 15'000'000;
// A pass needs this many samples from all the workers together, or else the fewest and that much work.
constexpr std::uint64_t kEnoughSchedules = 15'000;
constexpr std::uint64_t kFewestSchedules = 500;
constexpr std::uint64_t kEnoughCost = 100'000'000;

constexpr std::uint64_t kExhaustingPercent = 75;

}  // namespace

void SearchProgram(Execution& execution, const Job& job, Answer& answer) {
  Budget budget(execution, job);
  FindingLog findings(execution, job, answer);
  // Runs `search` until it returns, starting it again after each execution that is cut short.
  const auto persist = [&](auto search, auto may_go_on) {
    while (may_go_on()) {
      try {
        execution.Open({});
        return search();
      } catch (Finding& finding) {
        if (!findings.Accept(std::move(finding))) budget.StopSearch();
      } catch (const Abandoned&) {  // NOLINT(bugprone-empty-catch): the execution has taken note.
      }
    }
  };
  answer.total.clients = 1;

  const bool is_probe = job.task == Job::Task::kProbe;
  if (is_probe || job.worker == 0) {
    // After a fault that cannot be suppressed, every attempt would end at the same place.
    const auto may_exhaust = [&] {
      if (answer.cut_short != 0 || execution.undecided() != 0 || budget.stopped_at() != Answer::kNever) return false;
      return is_probe ? execution.cost() < kProbeCost : budget.MayGoOn() && budget.UsedPercent() < kExhaustingPercent;
    };
    persist([&] { answer.is_exhaustive = Exhaust(execution, may_exhaust); }, may_exhaust);
    if (answer.is_exhaustive) budget.StopSearch();
  }

  if (!is_probe && !answer.is_exhaustive) {
    Random random(Mix(job.seed) + job.worker);
    Sampler sampler(execution, random);
    const std::uint64_t first_cost = execution.cost(), first_schedule = execution.schedules();
    const auto may_go_on = [&] {
      const std::uint64_t schedules = (execution.schedules() - first_schedule) * 10'000;
      const std::uint64_t done = std::clamp((execution.cost() - first_cost) * 10'000 / kEnoughCost,
                                            schedules / kEnoughSchedules, schedules / kFewestSchedules);
      answer.done_percent = job.share_percent == 0 ? 100 : std::min<std::uint64_t>(done / job.share_percent, 100);
      budget.is_behind = answer.done_percent < 100;
      return budget.MayGoOn();
    };
    persist(
        [&] {
          while (may_go_on()) sampler.Run(RunAnyStrategy);
        },
        may_go_on);
  }
  answer.stopped_at = budget.stopped_at();
}

}  // namespace heaphammer::check
