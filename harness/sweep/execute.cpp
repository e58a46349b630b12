#include "harness/sweep/execute.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "harness/measure/machine.h"
#include "harness/measure/trial_runner.h"
#include "harness/report/report.h"
#include "harness/report/wording.h"
#include "harness/support/machine_fault.h"
#include "harness/sweep/origin.h"
#include "harness/sweep/progress.h"
#include "harness/sweep/publish.h"
#include "harness/sweep/results_folder.h"
#include "harness/sweep/rounds.h"
#include "harness/sweep/smallest_heap.h"

namespace heaphammer {
namespace {

std::optional<std::filesystem::path> FolderOf(const Destination& destination, const Manifest& manifest) {
  if (destination.folder || destination.name.empty()) return destination.folder;
  return fmt::format("heaphammer-results/{}-{:.8}", destination.name, Fingerprint(manifest.Text()));
}

ExitStatus StatusOf(const std::vector<Trial>& trials) {
  if (std::ranges::any_of(trials, &Trial::failed)) return ExitStatus::kFinding;
  const bool whole = std::ranges::count(trials, TrialStatus::kMachineFault, &Trial::status) == 0;
  return whole && std::ranges::any_of(trials, &Trial::ok) ? ExitStatus::kFine : ExitStatus::kInconclusive;
}

// One invocation of run or sweep, which works on one shard of the plan.
class SweepRun {
 public:
  SweepRun(const Sweep& sweep, const Plan& whole, const Destination& destination)
      : sweep_(sweep),
        destination_(destination),
        plan_(ShardOf(whole, destination.shard)),
        // The runner is given the whole plan, so that all shards record the same conditions.
        runner_(whole.Round(0), sweep.timeout),
        results_{.conditions = runner_.conditions()} {
    if (!destination.folder && destination.name.empty()) return;
    const Manifest manifest = Manifest::Of(whole, destination.shard, runner_.conditions());
    folder_.emplace(*FolderOf(destination, manifest), manifest);
  }

  ExitStatus Run() {
    RunTrials(FindHeaps());
    if (plan_.cases.empty()) {
      fmt::print(stderr, "heaphammer: this shard has nothing to run: the sweep has fewer jobs than shards\n");
      return ExitStatus::kFine;
    }
    const std::span all(&results_, 1);
    const std::vector<Report> reports = folder_ ? Publish(all, folder_->path()) : MakeReports(all);
    if (!destination_.json) fmt::print("{}", RenderText(reports.front()));
    return StatusOf(results_.trials);
  }

  bool keeps_results() const { return folder_.has_value(); }

 private:
  std::optional<std::filesystem::path> FileOf(const char* name) const {
    return folder_ ? std::optional(folder_->path() / name) : std::nullopt;
  }

  Trial RunShowing(ProgressLine& progress, const TrialSpec& spec) {
    progress.Starting(spec);
    Trial trial = RunWithOrigin(runner_, spec);
    progress.Finished();
    return trial;
  }

  // Returns the seconds that it took.
  double FindHeaps() {
    if (std::ranges::none_of(plan_.cases, [](const Case& test) { return test.heap_percent.has_value(); })) return 0;
    ProgressLine progress("looking for the smallest heaps: trial");
    Journal probes(
        FileOf(kProbesFile), [&](const TrialSpec& spec) { return RunShowing(progress, spec); }, sweep_.timeout);
    SizeHeaps(plan_, [&](const TrialSpec& spec) { return probes.Obtain(spec).status; });
    results_.probes.assign(probes.trials().begin(), probes.trials().end());
    return probes.spent_seconds();
  }

  void RunTrials(double spent_seconds) {
    ProgressLine progress("trial");
    Journal journal(
        FileOf(kTrialsFile),
        [&](const TrialSpec& spec) {
          Trial trial = RunShowing(progress, spec);
          std::fputs(trial.log.c_str(), stderr);
          return trial;
        },
        sweep_.timeout);
    const std::size_t stored = journal.trials().size();
    if (stored > 0) {
      fmt::print(stderr, "heaphammer: resuming with the {} trials in {}; give another --out to measure afresh\n",
                 stored, folder_->path().string());
    }
    progress.Expect(stored, sweep_.budget ? 0 : plan_.trials());
    std::optional<double> budget_seconds;
    if (sweep_.budget) budget_seconds = std::chrono::duration<double>(*sweep_.budget).count() - spent_seconds;
    RunRounds(plan_, budget_seconds, journal, [&](const Trial& trial) {
      results_.trials.push_back(trial);
      if (!destination_.json) return;
      fmt::print("{}\n", FormatTrial(trial));
      std::fflush(stdout);
    });
  }

  const Sweep& sweep_;
  const Destination& destination_;
  Plan plan_;
  TrialRunner runner_;
  Results results_;
  std::optional<ResultsFolder> folder_;
};

}  // namespace

ExitStatus ExecuteSweep(const Sweep& sweep, const Destination& destination) {
  SweepRun run(sweep, MakePlan(sweep), destination);
  try {
    return run.Run();
  } catch (const std::system_error& error) {
    if (!run.keeps_results()) throw;
    throw MachineFault(fmt::format("{}; finished trials are kept, and the same command resumes", error.what()));
  }
}

void DescribeSweep(const Sweep& sweep, const Destination& destination) {
  const Plan whole = MakePlan(sweep);
  const TrialRunner runner(whole.Round(0), sweep.timeout);
  const Manifest manifest = Manifest::Of(whole, destination.shard, runner.conditions());
  if (const auto folder = FolderOf(destination, manifest)) ResultsFolder::RequireUsable(*folder, manifest);
  const Plan plan = ShardOf(whole, destination.shard);
  fmt::print("{} x {} x {} = {}\n", Counted(plan.cases.size(), "case"), Counted(plan.contenders.size(), "backend"),
             Counted(plan.repeats, "repeat"), Counted(plan.trials(), "trial"));
}

}  // namespace heaphammer
