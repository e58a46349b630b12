#include "harness/report/ranking.h"

#include <algorithm>
#include <map>

namespace heaphammer {
namespace {

// Those that the two contenders with the most in common both completed.
std::vector<const CaseSummary*> MostSharedCases(std::span<const CaseSummary> cases,
                                                std::span<const Contender> contenders) {
  std::vector<std::vector<bool>> completed;
  for (const Contender& contender : contenders) {
    std::vector<bool>& row = completed.emplace_back();
    for (const CaseSummary& summary : cases) row.push_back(summary.Completed(contender) != nullptr);
  }
  std::vector<const CaseSummary*> most;
  for (std::size_t second = 1; second < completed.size() && most.size() < cases.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      std::vector<const CaseSummary*> shared;
      for (std::size_t at = 0; at < cases.size(); ++at) {
        if (completed[first][at] && completed[second][at]) shared.push_back(&cases[at]);
      }
      if (shared.size() > most.size()) most = std::move(shared);
    }
  }
  return most;
}

bool ShowsLead(const Estimate& ratio) { return ratio.value() > 1 && Distinguishes(ratio); }

}  // namespace

std::size_t Standing::cases_completed() const { return series.size() - std::ranges::count(series, nullptr); }

bool Ranking::AmongTheFastest(const Standing& standing) const {
  if (&standing == &leader()) return true;
  const Estimate lead = Lead(leader(), standing);
  return lead.bounded() && !ShowsLead(lead);
}

std::vector<const CaseSummary*> Ranking::CasesTheLeaderLost() const {
  std::vector<const CaseSummary*> lost;
  for (std::size_t at = 0; at < cases.size(); ++at) {
    const auto wins = [&](const Standing& other) {
      return ShowsLead(PairedRatio(*other.series[at], *leader().series[at]));
    };
    if (std::any_of(ranked.begin() + 1, ranked.end(), wins)) lost.push_back(cases[at]);
  }
  return lost;
}

std::optional<Ranking> Rank(std::span<const CaseSummary> cases) {
  const std::vector<Contender> contenders = ContendersIn(cases);
  Ranking ranking = {MostSharedCases(cases, contenders)};
  if (ranking.cases.empty()) return std::nullopt;
  std::vector<Standing> all;
  std::vector<Contender> completed_all;
  for (const Contender& contender : contenders) {
    Standing& standing = all.emplace_back(contender);
    for (const CaseSummary* summary : ranking.cases) standing.series.push_back(summary->Completed(contender));
    if (standing.cases_completed() == ranking.cases.size()) completed_all.push_back(contender);
  }
  const Standing& reference = *std::ranges::find(all, ReferenceAmong(completed_all), &Standing::contender);
  std::multimap<double, const Standing*> fastest_first;
  for (Standing& standing : all) {
    if (standing.cases_completed() == 0) continue;
    standing.speed = Lead(standing, reference);
    fastest_first.emplace(-standing.speed.log_value, &standing);
  }
  for (const auto& [slowness, standing] : fastest_first) {
    if (standing == &reference) ranking.reference_place = ranking.ranked.size();
    (standing->cases_completed() == ranking.cases.size() ? ranking.ranked : ranking.unranked).push_back(*standing);
  }
  return ranking;
}

Estimate CostRatio(const Standing& ours, const Standing& theirs, Cost cost) {
  std::vector<Match> matches;
  for (std::size_t at = 0; at < ours.series.size(); ++at) {
    if (ours.series[at] != nullptr && theirs.series[at] != nullptr)
      matches.push_back({ours.series[at], theirs.series[at]});
  }
  return CostRatio(matches, cost);
}

Estimate Lead(const Standing& ours, const Standing& theirs) {
  return CostRatio(ours, theirs, SecondsPerOperation).inverse();
}

bool ClearlyFaster(const Standing& ahead, const Standing& behind) { return ShowsLead(Lead(ahead, behind)); }

}  // namespace heaphammer
