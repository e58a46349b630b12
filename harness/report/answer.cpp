#include "harness/report/answer.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harness/report/axes.h"
#include "harness/report/remarks.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

constexpr std::size_t kMostNamesInALine = 3;

std::string ListedOrCounted(const std::vector<std::string>& labels) {
  return labels.size() > kMostNamesInALine ? Counted(labels.size(), "contender") : Listed(labels);
}

// Its backend, with its mode only if another of the ranked has that backend too.
std::string ShortName(const Standing& standing, const Ranking& ranking) {
  const auto backend = [](const Standing& other) -> const std::string& { return other.contender.backend; };
  return std::ranges::count(ranking.ranked, backend(standing), backend) == 1 ? backend(standing)
                                                                             : LabelOf(standing.contender);
}

std::string SpeedLine(const Ranking& ranking) {
  std::vector<std::string> fastest;
  for (const Standing& standing : ranking.ranked) {
    if (ranking.AmongTheFastest(standing)) fastest.push_back(ShortName(standing, ranking));
  }
  const Estimate lead = Lead(ranking.leader(), ranking.rival());
  std::string verdict =
      "Fastest here: " + (fastest.size() == 1 ? LabelOf(ranking.leader().contender) : Listed(fastest, "or"));
  if (ranking.AmongTheFastest(ranking.rival())) {
    verdict = "Indistinguishable: " + ListedOrCounted(fastest);
  } else if (fastest.size() > kMostNamesInALine) {
    verdict = fmt::format("Fastest here: one of {} that are indistinguishable", fastest.size());
  }
  return fmt::format("{}. {} has {} the speed of {}{}.", verdict,
                     fastest.size() == 1 ? "It" : ShortName(ranking.leader(), ranking), Times(lead),
                     ShortName(ranking.rival(), ranking), lead.bounded() ? "" : ", with no interval");
}

std::string MemoryLine(const Ranking& ranking) {
  const Standing& leader = ranking.leader();
  const Standing& rival = ranking.rival();
  std::string line = fmt::format("Peak memory: {} takes {} that of {}", ShortName(leader, ranking),
                                 Times(CostRatio(leader, rival, PeakBytes)), ShortName(rival, ranking));
  const auto memory_of = [&](const Standing& standing) { return CostRatio(standing, rival, PeakBytes).value(); };
  const Standing& least = *std::ranges::min_element(ranking.ranked, {}, memory_of);
  if (Distinguishes(CostRatio(least, leader, PeakBytes)) && Distinguishes(CostRatio(least, rival, PeakBytes))) {
    line += fmt::format(", and {} only {}", ShortName(least, ranking), Multiple(memory_of(least)));
  }
  return line + ".";
}

std::optional<std::string> WhatWasLeftOut(std::span<const CaseSummary> timed, const Ranking& ranking) {
  std::vector<std::string> left_out;
  for (const Contender& contender : ContendersIn(timed)) {
    if (std::ranges::count(ranking.ranked, contender, &Standing::contender) == 0)
      left_out.push_back(LabelOf(contender));
  }
  std::string line;
  if (ranking.cases.size() < timed.size()) {
    line = fmt::format("This rests on the {} of {} cases that the ranked all completed.", ranking.cases.size(),
                       timed.size());
  }
  if (left_out.empty()) return line.empty() ? std::nullopt : std::optional(line);
  line += fmt::format("{}Not ranked, for not completing every case: {}.", line.empty() ? "" : " ",
                      ListedOrCounted(left_out));
  for (const Standing& other : ranking.unranked) {
    if (!ClearlyFaster(other, ranking.leader())) continue;
    return line + fmt::format(" Where it completed, {} was faster still.", LabelOf(other.contender));
  }
  return line;
}

// The commonest bias in the rows that the first line compares.
std::optional<std::string> BiasInTheLead(const Ranking& ranking) {
  std::map<std::pair<const Standing*, const Remark*>, std::size_t> counts;
  for (const Standing* standing : {&ranking.leader(), &ranking.rival()}) {
    for (std::size_t at = 0; at < ranking.cases.size(); ++at) {
      for (const Remark* remark : RemarksAbout(*standing->series[at], *ranking.cases[at])) {
        if (remark->harm == Remark::Harm::kBias) ++counts[{standing, remark}];
      }
    }
  }
  if (counts.empty()) return std::nullopt;
  const auto& [what, count] = *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return fmt::format("Read with care: {} is marked \"{}\"{}.", ShortName(*what.first, ranking), what.second->label,
                     ranking.cases.size() > 1 ? fmt::format(" in {} of {} cases", count, ranking.cases.size()) : "");
}

std::string RangeOverCases(const Ranking& ranking) {
  std::multimap<double, const CaseSummary*> leads;
  for (std::size_t at = 0; at < ranking.cases.size(); ++at) {
    leads.emplace(PairedRatio(*ranking.leader().series[at], *ranking.rival().series[at]).value(), ranking.cases[at]);
  }
  const std::size_t lost = ranking.CasesTheLeaderLost().size();
  return fmt::format("By case: {} on {} to {} on {}{}.", Multiple(leads.begin()->first), NameOf(*leads.begin()->second),
                     Multiple(leads.rbegin()->first), NameOf(*leads.rbegin()->second),
                     lost > 0 ? fmt::format("; another wins {} of {}", lost, ranking.cases.size()) : "");
}

std::string ProcessorTimeLine(const Ranking& ranking) {
  return fmt::format("Processor time: {} takes {} that of {}.", ShortName(ranking.leader(), ranking),
                     Times(CostRatio(ranking.leader(), ranking.rival(), CpuSecondsPerOperation)),
                     ShortName(ranking.rival(), ranking));
}

std::string WhyNothingIsRanked(std::span<const CaseSummary> cases) {
  const auto has_good_trial = [](const CaseSummary& summary) {
    return std::ranges::any_of(summary.series, [](const Series& series) { return !series.good.empty(); });
  };
  if (std::ranges::none_of(cases, has_good_trial)) return "No trial ran to a good end.";
  const std::vector<Contender> contenders = ContendersIn(Unsanitized(cases));
  if (contenders.empty()) return "Timings under a sanitizer say nothing of speed, so nothing is ranked.";
  if (contenders.size() == 1) return LabelOf(contenders.front()) + " ran alone, so nothing is ranked.";
  return "No two contenders completed the same case, so nothing is ranked.";
}

}  // namespace

std::vector<std::string> WriteAnswer(std::span<const CaseSummary> cases, const std::optional<Ranking>& ranking) {
  if (!ranking) return {WhyNothingIsRanked(cases)};
  std::optional<std::string> third = WhatWasLeftOut(Unsanitized(cases), *ranking);
  if (!third) third = BiasInTheLead(*ranking);
  if (!third) third = ranking->cases.size() > 1 ? RangeOverCases(*ranking) : ProcessorTimeLine(*ranking);
  return {SpeedLine(*ranking), MemoryLine(*ranking), *third};
}

}  // namespace heaphammer
