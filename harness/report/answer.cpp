#include "harness/report/answer.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "allocators/platform/units.h"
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
    std::vector<std::string> level;
    for (const Standing& other : standings_.subspan(1)) {
      if (!ClearlyFaster(leader_, other)) level.push_back(LabelOf(other.contender));
    }
    std::string text = fmt::format("Fastest here: {}", LabelOf(leader_.contender));
    if (!level.empty()) text += fmt::format(", though too close to call against {}", fmt::join(level, " and "));
    text +=
        fmt::format(". It has {:.2f}x the throughput of {}", leader_.score / rival_.score, LabelOf(rival_.contender));
    if (cases_.size() > 1) {
      const auto [worst, best] = Extremes([](const Series& series) { return series.throughput(); });
      text += fmt::format(" as a geometric mean of {} cases, from {:.2f}x on {} to {:.2f}x on {}", cases_.size(),
                          worst.ratio, NameOfCase(worst.index), best.ratio, NameOfCase(best.index));
    }
    text += leader_.round_scores.size() > 1 ? "." : ". One repeat cannot tell a lead from noise.";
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

  static const Standing& RivalIn(std::span<const Standing> standings) {
    const auto reference = std::ranges::find(standings.subspan(1), ReferenceContender(), &Standing::contender);
    return reference != standings.end() ? *reference : standings[1];
  }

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

  std::string NameOfCase(std::size_t index) const {
    const Case& test = cases_[index].test;
    const bool heaps_differ = std::ranges::any_of(cases_, [&](const CaseSummary& other) {
      return other.test.job == test.job && other.test.heap_bytes != test.heap_bytes;
    });
    return fmt::format("{} with {}{}", test.job.workload, Counted(test.job.threads, "thread"),
                       heaps_differ ? " in " + FormatSize(test.heap_bytes) : "");
  }

  std::span<const CaseSummary> cases_;
  std::span<const Standing> standings_;
  const Standing& leader_;
  const Standing& rival_;
};

struct Totals {
  std::size_t good = 0;
  std::map<Contender, std::size_t> failures;
  std::map<const Caution*, std::size_t> cautioned_rows;
  std::size_t oversubscribed_cases = 0;
};

Totals CountUp(std::span<const CaseSummary> cases) {
  Totals totals;
  for (const CaseSummary& summary : cases) {
    if (CoresIfOversubscribed(summary)) ++totals.oversubscribed_cases;
    for (const Series& series : summary.series) {
      totals.good += series.good.size();
      if (const auto failed = std::ranges::count_if(series.others, &Trial::failed))
        totals.failures[series.contender] += failed;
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

}  // namespace

std::vector<Paragraph> WriteAnswer(std::span<const CaseSummary> cases) {
  const Totals totals = CountUp(cases);
  const Flavour flavour = cases.front().test.flavour;
  std::vector<Paragraph> answer;
  if (totals.good == 0) {
    answer.push_back({"No trial ran to a good end."});
  } else if (flavour != Flavour::kPlain) {
    answer.push_back(
        {fmt::format("{} ran clean under {}. Sanitized timings say nothing of speed, so nothing is ranked.",
                     Counted(totals.good, "trial"), SanitizerName(flavour))});
  } else if (const std::vector<Standing> standings = Rank(cases); standings.size() > 1) {
    const Duel duel(cases, standings);
    answer = {duel.Speed(), duel.Cost(), Reasons(standings)};
  }
  if (!totals.failures.empty()) answer.push_back(Failures(totals));
  if (Paragraph cautions = Cautions(totals); flavour == Flavour::kPlain && !cautions.points.empty()) {
    answer.push_back(std::move(cautions));
  }
  return answer;
}

}  // namespace heaphammer
