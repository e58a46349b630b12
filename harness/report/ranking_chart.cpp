#include "harness/report/ranking_chart.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/report/axes.h"
#include "harness/report/ranking.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// An interval may take up this much more room than the longest bar.
constexpr double kRoomForIntervals = 1.25;

RankingChart::Entry EntryFor(const Standing& standing, const Ranking& ranking) {
  RankingChart::Entry entry = {standing.contender,
                               {standing.speed},
                               {CostRatio(standing, ranking.reference(), PeakBytes)},
                               &standing == &ranking.reference()};
  if (ranking.cases.size() == 1) {
    const Series& series = *standing.series.front();
    entry.speed.amount = SpeedOf(series.throughput(), ranking.cases.front()->test);
    entry.memory.amount = Mebibytes(static_cast<std::uint64_t>(Mean(series.Costs(PeakBytes)).value())) + " MiB";
  }
  return entry;
}

std::vector<std::string> CaptionOf(const Ranking& ranking, bool drifted) {
  std::size_t rounds = SIZE_MAX;
  for (const Standing& standing : ranking.ranked) {
    for (const Series* series : standing.series) rounds = std::min(rounds, series->good.size());
  }
  const std::string of = ranking.cases.size() == 1 ? "Means on " + NameOf(*ranking.cases.front())
                                                   : fmt::format("Geometric means of {} cases", ranking.cases.size());
  if (rounds == 1) return {of + ". One round gives no interval."};
  return {of + ", with 95% intervals." + (drifted ? " Drift leaves those marked ? unsure." : ""),
          fmt::format("{} rounds can miss a slowdown that strikes under {} of trials, or that comes in longer runs.",
                      rounds, Percent(ShareThatMayGoUnseen(rounds)))};
}

}  // namespace

double RankingChart::Extent(Bar Entry::* bar) const {
  double longest = 0;
  double highest = 0;
  for (const Entry& entry : entries) {
    const Estimate& ratio = (entry.*bar).ratio;
    longest = std::max(longest, ratio.value());
    highest = std::max(highest, ratio.bounded() ? ratio.high() : ratio.value());
  }
  return std::min(highest, kRoomForIntervals * longest);
}

RankingChart ChartOf(const Ranking& ranking) {
  RankingChart chart = {"Speed and memory against " + LabelOf(ranking.reference().contender)};
  for (const Standing& standing : ranking.ranked) {
    chart.entries.emplace_back(EntryFor(standing, ranking)).among_the_fastest = ranking.AmongTheFastest(standing);
  }
  for (const Standing& standing : ranking.unranked) {
    chart.entries.emplace_back(EntryFor(standing, ranking)).why_unranked =
        fmt::format("{} of {} cases", standing.cases_completed(), ranking.cases.size());
  }
  const auto drifted = [](const RankingChart::Entry& entry) {
    return entry.speed.ratio.drifted || entry.memory.ratio.drifted;
  };
  chart.caption = CaptionOf(ranking, std::ranges::any_of(chart.entries, drifted));
  return chart;
}

}  // namespace heaphammer
