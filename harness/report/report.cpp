#include "harness/report/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/report/advice.h"
#include "harness/report/answer.h"
#include "harness/report/caveats.h"
#include "harness/report/details.h"
#include "harness/report/figures.h"
#include "harness/report/overview.h"
#include "harness/report/reasons.h"
#include "harness/report/replay_notes.h"
#include "harness/report/summary.h"
#include "harness/report/table.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

constexpr std::size_t kMostPlotsOfATopic = 24;

void ChoosePlots(std::span<const CaseSummary> timed, std::span<const Curve> curves, Report& report) {
  std::vector<Plot> plots = SpeedPlots(timed, curves);
  std::ranges::move(DetailPlots(timed, curves), std::back_inserter(plots));
  std::map<const Topic*, std::size_t> counts;
  for (Plot& plot : plots) {
    std::erase_if(plot.lines, [](const Plot::Line& line) { return line.points.empty(); });
    if (plot.lines.empty()) continue;
    if (++counts[plot.topic] <= kMostPlotsOfATopic) {
      report.plots.push_back(std::move(plot));
    } else {
      ++report.plots_left_out[plot.topic];
    }
  }
}

std::vector<Failure> FailuresIn(std::span<const CaseSummary> cases) {
  std::vector<Failure> failures;
  for (const CaseSummary& summary : cases) {
    for (const Series& series : summary.series) {
      std::map<TrialStatus, std::vector<const Trial*>> by_status;
      for (const Trial& trial : series.others) {
        if (trial.failed()) by_status[trial.status].push_back(&trial);
      }
      for (const auto& [status, trials] : by_status) {
        failures.push_back({fmt::format("{} on {}: {} in {} of {}: {}", LabelOf(series.contender), NameOf(summary),
                                        NameOf(status), trials.size(), series.repeats(), trials.front()->detail),
                            trials.front()->log});
      }
    }
  }
  return failures;
}

void AddIfAny(std::vector<Paragraph>& paragraphs, std::optional<Paragraph> paragraph) {
  if (paragraph && !paragraph->points.empty()) paragraphs.push_back(std::move(*paragraph));
}

Report ReportOf(const Results& results) {
  const std::vector<CaseSummary> cases = Summarize(results.trials);
  const std::span<const CaseSummary> timed = Unsanitized(cases);
  const std::vector<Curve> curves = CurvesOf(timed);
  const std::optional<Ranking> ranking = Rank(timed);
  Report report = {.answer = WriteAnswer(cases, ranking),
                   .replays = ExplainReplays(cases),
                   .caveats = CaveatsAbout(cases),
                   .overview = MakeOverview(timed),
                   .findings = BestSettings(curves),
                   .tables = MakeTables(cases),
                   .options = OptionsOfContenders(results),
                   .details = MakeDetailTables(cases),
                   .failures = FailuresIn(cases),
                   .conditions = results.conditions};
  if (timed.size() > 1) AddIfAny(report.background, WinnersByWorkload(timed));
  AddIfAny(report.findings, SmallestHeaps(results.probes));
  if (ranking) {
    report.chart = ChartOf(*ranking);
    AddIfAny(report.background, CostsOfTheLeader(*ranking));
    AddIfAny(report.findings, Reasons(*ranking));
  }
  AddIfAny(report.findings, ExplainFullCollections(cases));
  ChoosePlots(timed, curves, report);

  std::vector<std::string> notes = results.notes;
  std::set<std::string> hosts;
  std::set<std::string> details_of_good_trials;
  for (const Trial& trial : results.trials) {
    if (trial.origin) hosts.insert(trial.origin->host);
    if (!trial.ok() || trial.detail.empty()) continue;
    details_of_good_trials.insert(fmt::format("{}: {}.", trial.spec.test.job.workload, trial.detail));
  }
  notes.insert(notes.end(), details_of_good_trials.begin(), details_of_good_trials.end());
  if (!hosts.empty()) report.conditions["hosts"] = fmt::to_string(fmt::join(hosts, ", "));
  if (hosts.size() > 1) {
    notes.push_back(fmt::format("The trials ran on {} like hosts, so points on one curve may be from different ones.",
                                hosts.size()));
  }
  if (!notes.empty()) report.caveats.push_back({"About these results:", notes});
  return report;
}

// The conditions in which `ours` differ from some of the others.
std::string WhatSetsApart(const Results& ours, std::span<const Results> all) {
  std::vector<std::string> differences;
  for (const auto& condition : ours.conditions) {
    const auto differs = [&](const Results& other) {
      const auto theirs = other.conditions.find(condition.first);
      return theirs != other.conditions.end() && theirs->second != condition.second;
    };
    if (std::ranges::any_of(all, differs)) differences.push_back(condition.first + ": " + condition.second);
  }
  return fmt::to_string(fmt::join(differences, "; "));
}

}  // namespace

std::vector<Report> MakeReports(std::span<const Results> all) {
  std::vector<Report> reports;
  for (const Results& results : all) {
    reports.push_back(ReportOf(results));
    if (all.size() == 1) break;
    reports.back().title = fmt::format("Part {} of {} ({})", reports.size(), all.size(), WhatSetsApart(results, all));
  }
  return reports;
}

}  // namespace heaphammer
