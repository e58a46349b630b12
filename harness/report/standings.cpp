#include "harness/report/standings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/report/wording.h"

namespace heaphammer {
namespace {

double MeanOver(const std::vector<const Series*>& all, auto measure) {
  double sum = 0;
  for (const Series* series : all) sum += measure(*series);
  return sum / static_cast<double>(all.size());
}

double GeometricMeanOver(const std::vector<const Series*>& all, auto measure) {
  return std::exp(MeanOver(all, [&](const Series& series) { return std::log(measure(series)); }));
}

}  // namespace

double Standing::Mean(double (*measure)(const Series&)) const { return MeanOver(series, measure); }

double Standing::GeometricMean(double (*measure)(const Series&)) const { return GeometricMeanOver(series, measure); }

std::vector<Standing> Rank(std::span<const CaseSummary> cases) {
  std::vector<Standing> standings;
  for (const Series& first : cases.front().series) {
    Standing standing = {first.contender};
    for (const CaseSummary& summary : cases) {
      const Series* series = summary.Find(first.contender);
      if (series != nullptr && series->complete()) standing.series.push_back(series);
    }
    if (standing.series.size() < cases.size()) continue;
    standing.score = standing.GeometricMean([](const Series& series) { return series.throughput(); });
    standings.push_back(std::move(standing));
  }
  std::ranges::sort(standings, std::greater(), &Standing::score);
  return standings;
}

Estimate Lead(const Standing& ours, const Standing& theirs) {
  std::vector<Estimate> ratios(ours.series.size());
  for (std::size_t at = 0; at < ratios.size(); ++at) ratios[at] = PairedRatio(*ours.series[at], *theirs.series[at]);
  return GeometricMean(ratios);
}

bool ClearlyFaster(const Standing& ahead, const Standing& behind) {
  const Estimate lead = Lead(ahead, behind);
  return lead.value() > 1 && Distinguishes(lead);
}

const Standing& RivalIn(std::span<const Standing> standings) {
  const auto reference = std::ranges::find(standings.subspan(1), ReferenceContender(), &Standing::contender);
  return reference != standings.end() ? *reference : standings[1];
}

std::string LevelWithLeader(std::span<const Standing> standings) {
  std::vector<std::string> level;
  for (const Standing& other : standings.subspan(1)) {
    if (!ClearlyFaster(standings.front(), other)) level.push_back(LabelOf(other.contender));
  }
  if (level.size() < 2) return level.empty() ? "" : level.front();
  return fmt::format("{} and {}", fmt::join(level.begin(), level.end() - 1, ", "), level.back());
}

}  // namespace heaphammer
