#include "harness/report/standings.h"

#include <algorithm>
#include <cmath>

namespace heaphammer {
namespace {

constexpr double kLeastClearLead = 1.05;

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
      if (series != nullptr && series->complete() && series->good.size() == first.good.size()) {
        standing.series.push_back(series);
      }
    }
    if (standing.series.size() < cases.size()) continue;
    standing.score = standing.GeometricMean([](const Series& series) { return series.throughput(); });
    for (std::size_t round = 0; round < first.good.size(); ++round) {
      standing.round_scores.push_back(
          GeometricMeanOver(standing.series, [&](const Series& series) { return Throughput(series.good[round]); }));
    }
    standings.push_back(std::move(standing));
  }
  std::ranges::sort(standings, std::greater(), &Standing::score);
  return standings;
}

bool ClearlyFaster(const Standing& ahead, const Standing& behind) {
  return ahead.score >= kLeastClearLead * behind.score &&
         std::ranges::min(ahead.round_scores) > std::ranges::max(behind.round_scores);
}

}  // namespace heaphammer
