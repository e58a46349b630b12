#include "harness/sweep/execute.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "harness/measure/machine.h"
#include "harness/measure/trial_runner.h"
#include "harness/report/report.h"
#include "harness/sweep/plan.h"
#include "harness/sweep/progress.h"
#include "harness/sweep/results_folder.h"

namespace heaphammer {
namespace {

std::optional<ResultsFolder> OpenFolder(const Destination& destination, const std::string& manifest) {
  const std::string usual = fmt::format("heaphammer-results/{}-{:.8}", destination.name, Fingerprint(manifest));
  if (!destination.folder && destination.name.empty()) return std::nullopt;
  const std::filesystem::path path = destination.folder.value_or(usual);
  std::optional<ResultsFolder> folder(std::in_place, path, manifest);
  if (const std::size_t stored = folder->stored().size()) {
    fmt::print(stderr, "heaphammer: resuming with the {} trials in {}; give another --out to measure afresh\n", stored,
               path.string());
  }
  return folder;
}

std::vector<Trial> RunPlan(const std::vector<TrialSpec>& plan, TrialRunner& runner,
                           std::optional<ResultsFolder>& folder, bool json) {
  std::map<TrialSpec, const Trial*> stored;
  if (folder) {
    for (const Trial& trial : folder->stored()) stored.emplace(trial.spec, &trial);
  }
  ProgressLine progress(std::ranges::count_if(plan, [&](const TrialSpec& spec) { return !stored.contains(spec); }));
  std::vector<Trial> trials;
  for (const TrialSpec& spec : plan) {
    if (const auto found = stored.find(spec); found != stored.end()) {
      trials.push_back(*found->second);
    } else {
      progress.Starting(spec);
      trials.push_back(runner.Run(spec));
      progress.Finished();
      if (folder) folder->Append(trials.back());
      std::fputs(trials.back().log.c_str(), stderr);
    }
    if (json) {
      fmt::print("{}\n", FormatTrial(trials.back()));
      std::fflush(stdout);
    }
  }
  return trials;
}

}  // namespace

ExitStatus ExecuteSweep(const Sweep& sweep, const Destination& destination) {
  const std::vector<TrialSpec> plan = PlanTrials(sweep);
  TrialRunner runner(plan, sweep.timeout);
  std::optional<ResultsFolder> folder = OpenFolder(destination, Manifest(plan, runner.conditions()));
  const std::vector<Trial> trials = RunPlan(plan, runner, folder, destination.json);

  const Report report = MakeReport(trials, runner.conditions());
  if (folder) fmt::print(stderr, "heaphammer: wrote {}\n", folder->WriteReport(RenderHtml(report)).string());
  if (!destination.json) fmt::print("{}", RenderText(report));

  if (std::ranges::any_of(trials, &Trial::failed)) return ExitStatus::kFinding;
  return std::ranges::any_of(trials, &Trial::ok) ? ExitStatus::kFine : ExitStatus::kInconclusive;
}

}  // namespace heaphammer
