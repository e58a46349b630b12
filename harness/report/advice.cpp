#include "harness/report/advice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "allocators/backends/catalog.h"
#include "allocators/platform/units.h"
#include "harness/measure/baselines.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

constexpr double kGoodEnoughShare = 0.95;
constexpr std::size_t kMostPoints = 32;

void Shorten(Paragraph& paragraph) {
  if (paragraph.points.size() <= kMostPoints) return;
  const std::size_t left_out = paragraph.points.size() - kMostPoints;
  paragraph.points.resize(kMostPoints);
  paragraph.points.push_back(
      fmt::format("{} more are left out here; trials.csv and --json have every trial.", left_out));
}

std::string Winner(const Ranking& ranking) {
  const Standing& leader = ranking.leader();
  const Standing& rival = ranking.rival();
  const Standing& second = ranking.ranked[1];
  std::string text = fmt::format("{}: {}. It has {} the speed of {}", ranking.cases.front()->test.job.workload,
                                 LabelOf(leader.contender), Times(Lead(leader, rival)), LabelOf(rival.contender));
  if (&rival != &second && ClearlyFaster(leader, second)) {
    text += fmt::format(" and {} that of {}", Times(Lead(leader, second)), LabelOf(second.contender));
  }
  const auto peak = [](const Standing& standing) {
    return Mebibytes(std::ranges::max(standing.series, {}, &Series::peak_rss_bytes)->peak_rss_bytes());
  };
  text += fmt::format(", in up to {} MiB against {} MiB for {}.", peak(leader), peak(rival), rival.contender.backend);
  std::vector<std::string> level;
  for (const Standing& other : std::span(ranking.ranked).subspan(1)) {
    if (ranking.AmongTheFastest(other)) level.push_back(LabelOf(other.contender));
  }
  if (!level.empty()) text += fmt::format(" It is indistinguishable from {}.", Listed(level));
  const std::vector<const CaseSummary*> lost = ranking.CasesTheLeaderLost();
  if (lost.empty()) return text;
  return text + fmt::format(" Another is faster in {} of {} cases, such as {}.", lost.size(), ranking.cases.size(),
                            NameOf(*lost.front()));
}

// By the name and the regime alone, since a user's file may be gone.
bool Affects(const Coordinate& axis, const Contender& contender) {
  const bool collected = contender.reclaim == Reclaim::kGc;
  if (axis.kind == Coordinate::Kind::kHeap) return collected || FindBackend(contender.base()) != nullptr;
  return collected && FindBaseline(contender.base()) == nullptr;
}

std::string HeadingFor(const Coordinate& axis) {
  if (axis.kind == Coordinate::Kind::kSwitch) return fmt::format("What {} does:", axis.name);
  return fmt::format("Of those tried, the smallest {} within 5% of the best:",
                     axis.name == "TLABSize" ? "buffer (TLABSize)" : axis.name);
}

std::optional<std::string> BestSetting(const Curve& curve, const Contender& contender) {
  struct Option {
    const Coordinate* at;
    const Series* series;
  };
  std::vector<Option> options;
  for (const auto& [at, summary] : curve.steps) {
    // A buffer size of 0 is the automatic one, not the smallest.
    if (at->name == "TLABSize" && at->number == 0) continue;
    if (const Series* series = summary->Completed(contender)) options.push_back({at, series});
  }
  if (options.size() < 2) return std::nullopt;
  if (curve.axis().kind == Coordinate::Kind::kSwitch) {
    const Estimate ratio = PairedRatio(*options[1].series, *options[0].series);
    const char* const verdict = Distinguishes(ratio) ? "" : ", which is indistinguishable";
    return fmt::format("on has {} the throughput of off{}.", Times(ratio),
                       ratio.bounded() ? verdict : ", with no interval");
  }
  const Option best = std::ranges::max(options, {}, [](const Option& option) { return option.series->throughput(); });
  const auto share_of = [&](const Option& option) { return PairedRatio(*option.series, *best.series); };
  const auto smallest =
      std::ranges::find_if(options, [&](const Option& option) { return share_of(option).value() >= kGoodEnoughShare; });
  std::string text = smallest->at == best.at
                         ? best.at->text + ", which is also the best."
                         : fmt::format("{}, with {} the throughput of the best, {}.", smallest->at->text,
                                       Times(share_of(*smallest)), best.at->text);
  if (!share_of(*smallest).bounded()) return text + " One round gives no interval.";
  const auto unrefuted =
      std::ranges::find_if(options, [&](const Option& option) { return share_of(option).high() >= kGoodEnoughShare; });
  if (unrefuted != smallest) text += fmt::format(" The noise does not rule out {}.", unrefuted->at->text);
  return text;
}

}  // namespace

Paragraph WinnersByWorkload(std::span<const CaseSummary> cases) {
  Paragraph paragraph = {"By workload:"};
  for (const std::span<const CaseSummary> part : SplitByWorkload(cases)) {
    if (const std::optional<Ranking> ranking = Rank(part)) paragraph.points.push_back(Winner(*ranking));
  }
  Shorten(paragraph);
  return paragraph;
}

Paragraph CostsOfTheLeader(const Ranking& ranking) {
  const Standing& leader = ranking.leader();
  const Standing& rival = ranking.rival();
  Paragraph paragraph = {
      fmt::format("What {} costs, against {}:", LabelOf(leader.contender), LabelOf(rival.contender))};
  const auto peak = [](const Standing& standing, std::size_t at) { return standing.series[at]->peak_rss_bytes(); };
  const auto compare = [&](std::size_t at) {
    return fmt::format("{} MiB against {} MiB on {}", Mebibytes(peak(leader, at)), Mebibytes(peak(rival, at)),
                       NameOf(*ranking.cases[at]));
  };
  std::size_t largest = 0;
  std::size_t worst = 0;
  for (std::size_t at = 0; at < ranking.cases.size(); ++at) {
    if (peak(leader, at) > peak(leader, largest)) largest = at;
    if (Share(peak(leader, at), peak(rival, at)) > Share(peak(leader, worst), peak(rival, worst))) worst = at;
  }
  paragraph.points.push_back(fmt::format("Memory: at its largest {}{}.", compare(largest),
                                         worst == largest ? "" : ", and at its worst " + compare(worst)));
  if (const auto pause = std::ranges::max(leader.series, {}, &Series::longest_pause_ns)->longest_pause_ns()) {
    paragraph.points.push_back(fmt::format("Its longest pause was {} ms.", Milliseconds(*pause)));
  }
  paragraph.points.push_back(fmt::format("It takes {} the processor time, on all cores together.",
                                         Times(CostRatio(leader, rival, CpuSecondsPerOperation))));
  return paragraph;
}

std::vector<Paragraph> BestSettings(std::span<const Curve> curves) {
  std::map<std::string, Paragraph> by_axis;
  for (const Curve& curve : curves) {
    const Coordinate& axis = curve.axis();
    // Threads and workload parameters change the work itself, so no value of theirs is the best.
    if (axis.kind == Coordinate::Kind::kThreads || axis.kind == Coordinate::Kind::kWork) continue;
    for (const Series& series : curve.steps.back().summary->series) {
      if (!Affects(axis, series.contender)) continue;
      if (const std::optional<std::string> best = BestSetting(curve, series.contender)) {
        by_axis.try_emplace(axis.name, Paragraph{HeadingFor(axis)})
            .first->second.points.push_back(fmt::format("{}, {}: {}", curve.name, LabelOf(series.contender), *best));
      }
    }
  }
  std::vector<Paragraph> paragraphs;
  for (auto& [name, paragraph] : by_axis) Shorten(paragraphs.emplace_back(std::move(paragraph)));
  return paragraphs;
}

Paragraph SmallestHeaps(std::span<const Trial> probes) {
  std::vector<Trial> unsized;
  std::map<std::pair<Case, Contender>, std::uint64_t> smallest;
  for (Trial probe : probes) {
    if (!probe.ok()) continue;
    const std::uint64_t bytes = std::exchange(probe.spec.test.heap_bytes, 0);
    std::uint64_t& least = smallest.try_emplace({probe.spec.test, probe.spec.contender}, bytes).first->second;
    least = std::min(least, bytes);
    unsized.push_back(std::move(probe));
  }
  Paragraph paragraph = {"The smallest heap that works; multiples are of the largest in each line:"};
  for (const CaseSummary& summary : Summarize(unsized)) {
    std::vector<std::string> sizes;
    sizes.reserve(summary.series.size());
    for (const Series& series : summary.series) {
      sizes.push_back(FormatSize(smallest.at({summary.test, series.contender})) + " for " + LabelOf(series.contender));
    }
    paragraph.points.push_back(fmt::format("{}: {}.", NameOf(summary), fmt::join(sizes, ", ")));
  }
  Shorten(paragraph);
  return paragraph;
}

}  // namespace heaphammer
