#include "harness/report/ranking.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/report/axes.h"
#include "harness/report/standings.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// An interval may take up this much more room than the longest bar.
constexpr double kRoomForIntervals = 1.25;

Ranking::Entry EntryFor(const Standing& standing, const League& league) {
  Ranking::Entry entry = {standing.contender,
                          {standing.speed},
                          {CostRatio(standing, league.reference(), PeakBytes)},
                          &standing == &league.reference()};
  if (league.cases.size() == 1) {
    const Series& series = *standing.series.front();
    entry.speed.amount = SpeedOf(series.throughput(), league.cases.front()->test);
    entry.memory.amount = Mebibytes(static_cast<std::uint64_t>(Mean(series.Costs(PeakBytes)).value())) + " MiB";
  }
  return entry;
}

std::vector<std::string> CaptionOf(const League& league, bool drifted) {
  std::size_t rounds = SIZE_MAX;
  for (const Standing& standing : league.ranked) {
    for (const Series* series : standing.series) rounds = std::min(rounds, series->good.size());
  }
  const std::string of = league.cases.size() == 1 ? "Means on " + NameOf(*league.cases.front())
                                                  : fmt::format("Geometric means of {} cases", league.cases.size());
  if (rounds == 1) return {of + ". One round gives no interval."};
  return {of + ", with 95% intervals." + (drifted ? " Drift leaves those marked ? unsure." : ""),
          fmt::format("{} rounds can miss a slowdown that strikes under {} of trials, or that comes in longer runs.",
                      rounds, Percent(ShareThatMayGoUnseen(rounds)))};
}

}  // namespace

double Ranking::Extent(Bar Entry::* bar) const {
  double longest = 0;
  double highest = 0;
  for (const Entry& entry : entries) {
    const Estimate& ratio = (entry.*bar).ratio;
    longest = std::max(longest, ratio.value());
    highest = std::max(highest, ratio.bounded() ? ratio.high() : ratio.value());
  }
  return std::min(highest, kRoomForIntervals * longest);
}

Ranking RankingOf(const League& league) {
  Ranking ranking = {"Speed and memory against " + LabelOf(league.reference().contender)};
  for (const Standing& standing : league.ranked) {
    ranking.entries.emplace_back(EntryFor(standing, league)).among_the_fastest = league.AmongTheFastest(standing);
  }
  for (const Standing& standing : league.unranked) {
    ranking.entries.emplace_back(EntryFor(standing, league)).why_unranked =
        fmt::format("{} of {} cases", standing.cases_completed(), league.cases.size());
  }
  const auto drifted = [](const Ranking::Entry& entry) {
    return entry.speed.ratio.drifted || entry.memory.ratio.drifted;
  };
  ranking.caption = CaptionOf(league, std::ranges::any_of(ranking.entries, drifted));
  return ranking;
}

}  // namespace heaphammer
