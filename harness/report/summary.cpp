#include "harness/report/summary.h"

#include <algorithm>
#include <map>

#include "harness/measure/baselines.h"

namespace heaphammer {
namespace {

std::vector<const Measurement*> SlowestFirst(const std::vector<Measurement>& repeats) {
  std::vector<const Measurement*> sorted(repeats.size());
  std::ranges::transform(repeats, sorted.begin(), [](const Measurement& measured) { return &measured; });
  std::ranges::sort(sorted, {}, [](const Measurement* measured) { return Throughput(*measured); });
  return sorted;
}

}  // namespace

double Series::throughput() const {
  const auto sorted = SlowestFirst(good);
  return (Throughput(*sorted[(sorted.size() - 1) / 2]) + Throughput(*sorted[sorted.size() / 2])) / 2;
}

double Series::spread() const {
  const auto sorted = SlowestFirst(good);
  return (Throughput(*sorted.back()) - Throughput(*sorted.front())) / 2 / throughput();
}

const Measurement& Series::typical() const { return *SlowestFirst(good)[(good.size() - 1) / 2]; }

std::uint64_t Series::peak_rss_bytes() const {
  return std::ranges::max_element(good, {}, &Measurement::peak_rss_bytes)->peak_rss_bytes;
}

std::optional<std::uint64_t> Series::longest_pause_ns() const {
  std::optional<std::uint64_t> longest;
  for (const Measurement& measured : good) {
    if (measured.pause_ns) longest = std::max(longest.value_or(0), measured.pause_ns->max);
  }
  return longest;
}

const Series* CaseSummary::Find(const Contender& contender) const {
  const auto found = std::ranges::find(series, contender, &Series::contender);
  return found == series.end() ? nullptr : &*found;
}

std::vector<CaseSummary> Summarize(std::span<const Trial> trials) {
  std::vector<CaseSummary> cases;
  std::map<Case, std::size_t> places;
  for (const Trial& trial : trials) {
    const auto [place, is_new] = places.try_emplace(trial.spec.test, cases.size());
    if (is_new) cases.push_back({trial.spec.test});
    std::vector<Series>& all = cases[place->second].series;
    auto series = std::ranges::find(all, trial.spec.contender, &Series::contender);
    if (series == all.end()) series = all.insert(all.end(), {trial.spec.contender});
    if (trial.ok()) {
      series->good.push_back(*trial.measured);
    } else {
      series->others.push_back(trial);
    }
  }
  return cases;
}

double Throughput(const Measurement& measured) { return static_cast<double>(measured.operations) / measured.seconds; }

Contender ReferenceContender() { return {std::string(kReferenceBaseline), Reclaim::kFree}; }

}  // namespace heaphammer
