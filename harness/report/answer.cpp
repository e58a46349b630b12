#include "harness/report/answer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/report/advice.h"
#include "harness/report/cautions.h"
#include "harness/report/reasons.h"
#include "harness/report/standings.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// A contender that keeps this many more cores busy than its rival is borrowing them.
constexpr double kNotableCpuRatio = 1.1;

// Compares the fastest contender with a rival: jemalloc, or else the runner-up.
class Duel {
 public:
  Duel(std::span<const CaseSummary> cases, std::span<const Standing> standings)
      : cases_(cases), standings_(standings), leader_(standings.front()), rival_(RivalIn(standings)) {}

  Paragraph Speed() const {
    const Estimate lead = Lead(leader_, rival_);
    std::string text = fmt::format("Fastest here: {}", LabelOf(leader_.contender));
    if (const std::string level = LevelWithLeader(standings_); !level.empty()) {
      text += ", though indistinguishable from " + level;
    }
    text += fmt::format(". It has {} the throughput of {}", Times(lead), LabelOf(rival_.contender));
    if (cases_.size() > 1) {
      const auto [worst, best] = Extremes([](const Series& series) { return series.throughput(); });
      text += fmt::format(" as a geometric mean of {} cases, from {:.2f}x on {} to {:.2f}x on {}", cases_.size(),
                          worst.ratio, NameOfCase(worst.index), best.ratio, NameOfCase(best.index));
    }
    text += lead.bounded() ? ". Brackets hold 95% confidence intervals."
                           : ". Without two rounds in common, a lead cannot be told from noise.";
    if (std::ranges::any_of(leader_.series, [](const Series* series) { return !CautionsAbout(*series).empty(); })) {
      text += " Some of its rows carry a caution, explained below.";
    }
    return {text};
  }

  Paragraph Cost() const {
    const auto peak = [](const Series& series) { return static_cast<double>(series.peak_rss_bytes()); };
    const auto compare = [&](std::size_t index) {
      return fmt::format("{} MiB against {} MiB on {}", Mebibytes(leader_.series[index]->peak_rss_bytes()),
                         Mebibytes(rival_.series[index]->peak_rss_bytes()), NameOfCase(index));
    };
    const std::size_t largest =
        std::ranges::max_element(leader_.series, {}, &Series::peak_rss_bytes) - leader_.series.begin();
    const std::size_t dearest = Extremes(peak).second.index;
    std::string text = fmt::format("What it costs: {:.2f}x the peak memory of {}{}; at its largest {}",
                                   leader_.GeometricMean(peak) / rival_.GeometricMean(peak), LabelOf(rival_.contender),
                                   cases_.size() > 1 ? " as a geometric mean" : "", compare(largest));
    if (dearest != largest) text += fmt::format(", and at its worst {}", compare(dearest));
    text += ".";
    if (const auto pause = std::ranges::max(leader_.series, {}, &Series::longest_pause_ns)->longest_pause_ns()) {
      text += fmt::format(" Its longest pause was {} ms.", Milliseconds(*pause));
    }
    return {text + CpuUse()};
  }

 private:
  struct Extreme {
    double ratio;
    std::size_t index;
  };

  // The cases with the lowest and the highest ratio of the leader's measure to the rival's.
  std::pair<Extreme, Extreme> Extremes(double (*measure)(const Series&)) const {
    std::vector<Extreme> all(cases_.size());
    for (std::size_t index = 0; index < all.size(); ++index) {
      all[index] = {measure(*leader_.series[index]) / measure(*rival_.series[index]), index};
    }
    const auto [lowest, highest] = std::ranges::minmax(all, {}, &Extreme::ratio);
    return {lowest, highest};
  }

  std::string CpuUse() const {
    const auto busy_cores = [](const Series& series) {
      return series.typical().cpu_seconds / series.typical().seconds;
    };
    const Extreme most = Extremes(busy_cores).second;
    if (most.ratio < kNotableCpuRatio) return "";
    const double cpu_ratio = leader_.GeometricMean(busy_cores) / rival_.GeometricMean(busy_cores);
    return fmt::format(
        " It also keeps more cores busy, {:.1f} against {:.1f} on {}; for equal processor time it has {:.2f}x "
        "the throughput.",
        busy_cores(*leader_.series[most.index]), busy_cores(*rival_.series[most.index]), NameOfCase(most.index),
        leader_.score / rival_.score / cpu_ratio);
  }

  std::string NameOfCase(std::size_t index) const { return NameOf(cases_[index]); }

  std::span<const CaseSummary> cases_;
  std::span<const Standing> standings_;
  const Standing& leader_;
  const Standing& rival_;
};

struct Totals {
  std::map<Flavour, std::size_t> good;
  std::map<Contender, std::size_t> failures;
  std::map<const Caution*, std::size_t> cautioned_rows;
  std::size_t oversubscribed_cases = 0;
};

Totals CountUp(std::span<const CaseSummary> cases) {
  Totals totals;
  for (const CaseSummary& summary : cases) {
    const bool timed = summary.test.flavour == Flavour::kPlain;
    if (timed && CoresIfOversubscribed(summary)) ++totals.oversubscribed_cases;
    for (const Series& series : summary.series) {
      if (!series.good.empty()) totals.good[summary.test.flavour] += series.good.size();
      if (const auto failed = std::ranges::count_if(series.others, &Trial::failed))
        totals.failures[series.contender] += failed;
      if (!timed) continue;
      for (const Caution* caution : CautionsAbout(series)) ++totals.cautioned_rows[caution];
    }
  }
  return totals;
}

Paragraph Failures(const Totals& totals) {
  Paragraph paragraph = {"Failed, and so not ranked; the table gives the causes:"};
  for (const auto& [contender, count] : totals.failures) {
    paragraph.points.push_back(fmt::format("{}: {}", LabelOf(contender), Counted(count, "trial")));
  }
  return paragraph;
}

Paragraph Cautions(const Totals& totals) {
  Paragraph paragraph = {"Read with care:"};
  for (const auto& [caution, rows] : totals.cautioned_rows) {
    paragraph.points.push_back(
        fmt::format("\"{}\" on {}: {}.", caution->remark, Counted(rows, "row"), caution->explanation));
  }
  if (totals.oversubscribed_cases > 0) {
    paragraph.points.push_back(
        fmt::format("More threads than cores in {}: they take turns, so contention is not a larger machine's.",
                    Counted(totals.oversubscribed_cases, "case")));
  }
  return paragraph;
}

std::vector<Paragraph> Comparison(std::span<const CaseSummary> timed, std::span<const Curve> curves,
                                  std::span<const Trial> probes) {
  std::vector<Paragraph> answer;
  const std::vector<Standing> standings = Rank(timed);
  if (standings.size() > 1) {
    const Duel duel(timed, standings);
    answer = {duel.Speed(), duel.Cost()};
  }
  const auto add = [&](Paragraph paragraph) {
    if (!paragraph.points.empty()) answer.push_back(std::move(paragraph));
  };
  if (timed.size() > 1) add(WinnersByWorkload(timed));
  std::ranges::for_each(BestSettings(curves), add);
  add(SmallestHeaps(probes));
  if (standings.size() < 2) return answer;
  add(Reasons(standings));
  std::set<std::string> unranked;
  for (const CaseSummary& summary : timed) {
    for (const Series& series : summary.series) {
      const bool ranked = std::ranges::count(standings, series.contender, &Standing::contender) > 0;
      if (series.complete() && !ranked) unranked.insert(LabelOf(series.contender));
    }
  }
  if (!unranked.empty()) {
    answer.front().text += fmt::format(" Left out for not completing every case: {}.", fmt::join(unranked, ", "));
  }
  return answer;
}

}  // namespace

std::vector<Paragraph> WriteAnswer(std::span<const CaseSummary> cases, std::span<const Curve> curves,
                                   std::span<const Trial> probes) {
  const Totals totals = CountUp(cases);
  std::vector<Paragraph> answer;
  if (totals.good.empty()) answer.push_back({"No trial ran to a good end."});
  for (const auto& [flavour, good] : totals.good) {
    if (flavour == Flavour::kPlain) {
      answer = Comparison(Unsanitized(cases), curves, probes);
    } else {
      answer.push_back(
          {fmt::format("{} ran clean under {}. Sanitized timings say nothing of speed, and are not ranked.",
                       Counted(good, "trial"), SanitizerName(flavour))});
    }
  }
  if (answer.empty()) answer.push_back({"No two backends completed the same cases, so nothing is ranked."});
  if (!totals.failures.empty()) answer.push_back(Failures(totals));
  if (Paragraph cautions = Cautions(totals); !cautions.points.empty()) answer.push_back(std::move(cautions));
  return answer;
}

}  // namespace heaphammer
