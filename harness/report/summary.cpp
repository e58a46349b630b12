#include "harness/report/summary.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "harness/measure/baselines.h"
#include "harness/report/axes.h"
#include "harness/report/remarks.h"

namespace heaphammer {
namespace {

// A repeat is set aside if its threads waited for a core for this much more of their time than in the median repeat,
// unless that would leave too few for an interval worth having.
constexpr double kMostExtraStarvedShare = 0.05;
constexpr std::size_t kFewestRepeatsKept = 3;

double StarvedShare(const Measurement& measured) {
  return measured.scheduling ? measured.scheduling->starved.value_or(0) : 0;
}

// Goes by the kernel's count of the wait for a core. No repeat is set aside merely for being slow.
void SetStarvedAside(Series& series) {
  std::vector<double> shares = series.Costs(StarvedShare);
  std::ranges::sort(shares);
  if (shares.size() <= kFewestRepeatsKept) return;
  const double most = shares[std::max(shares.size() / 2, kFewestRepeatsKept - 1)] + kMostExtraStarvedShare;
  if (shares.back() <= most) return;
  std::vector<Measurement> all = std::exchange(series.good, {});
  const std::vector<int> rounds = std::exchange(series.rounds, {});
  for (std::size_t at = 0; at < all.size(); ++at) {
    const bool kept = StarvedShare(all[at]) <= most;
    if (kept) series.rounds.push_back(rounds[at]);
    (kept ? series.good : series.set_aside).push_back(std::move(all[at]));
  }
}

// A clock may not have ticked.
double PerOperation(double seconds, const Measurement& measured) {
  return std::max(seconds, 1e-9) / std::max(static_cast<double>(measured.operations), 1.0);
}

std::vector<const Measurement*> SlowestFirst(const std::vector<Measurement>& repeats) {
  std::vector<const Measurement*> sorted(repeats.size());
  std::ranges::transform(repeats, sorted.begin(), [](const Measurement& measured) { return &measured; });
  std::ranges::sort(sorted, {}, [](const Measurement* measured) { return Throughput(*measured); });
  return sorted;
}

std::vector<CaseSummary> Grouped(std::vector<CaseSummary> cases) {
  std::map<std::string, std::size_t> workloads;
  std::map<std::tuple<Flavour, std::size_t, std::size_t>, CaseSummary*> order;
  for (CaseSummary& summary : cases) {
    const std::size_t workload = workloads.try_emplace(summary.test.job.workload, workloads.size()).first->second;
    order.try_emplace({summary.test.flavour, workload, order.size()}, &summary);
  }
  std::vector<CaseSummary> grouped;
  grouped.reserve(cases.size());
  for (const auto& [place, summary] : order) grouped.push_back(std::move(*summary));
  return grouped;
}

}  // namespace

double SecondsPerOperation(const Measurement& measured) { return PerOperation(measured.seconds, measured); }

double CpuSecondsPerOperation(const Measurement& measured) { return PerOperation(measured.cpu_seconds, measured); }

double PeakBytes(const Measurement& measured) { return std::max(static_cast<double>(measured.peak_rss_bytes), 1.0); }

bool Series::complete() const {
  return !good.empty() && std::ranges::count(others, TrialStatus::kMachineFault, &Trial::status) == std::ssize(others);
}

std::vector<double> Series::Costs(Cost cost) const {
  std::vector<double> costs(good.size());
  std::ranges::transform(good, costs.begin(), cost);
  return costs;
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

const Series* CaseSummary::Completed(const Contender& contender) const {
  const auto found = std::ranges::find(series, contender, &Series::contender);
  return found != series.end() && found->complete() ? &*found : nullptr;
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
      series->rounds.push_back(trial.spec.repeat);
    } else {
      series->others.push_back(trial);
    }
  }
  for (CaseSummary& summary : cases) {
    for (Series& series : summary.series) {
      SetStarvedAside(series);
      if (!series.good.empty()) series.speed = Mean(series.Costs(SecondsPerOperation)).inverse();
    }
  }
  cases = Grouped(std::move(cases));
  for (auto begin = cases.begin(); begin != cases.end();) {
    const auto end =
        std::find_if(begin, cases.end(), [&](const auto& next) { return next.test.flavour != begin->test.flavour; });
    FindVaried({std::exchange(begin, end), end});
  }
  return cases;
}

std::span<const CaseSummary> Unsanitized(std::span<const CaseSummary> cases) {
  return cases.first(
      std::ranges::count(cases, Flavour::kPlain, [](const auto& summary) { return summary.test.flavour; }));
}

std::vector<std::span<const CaseSummary>> SplitByWorkload(std::span<const CaseSummary> cases) {
  std::vector<std::span<const CaseSummary>> parts;
  while (!cases.empty()) {
    const auto end = std::ranges::find_if(
        cases, [&](const CaseSummary& next) { return next.test.job.workload != cases.front().test.job.workload; });
    parts.emplace_back(cases.begin(), end);
    cases = {end, cases.end()};
  }
  return parts;
}

const CaseSummary& Busiest(std::span<const CaseSummary> cases) {
  return *std::ranges::max_element(cases.rbegin(), cases.rend(), {}, [](const CaseSummary& summary) {
    return CoresIfOversubscribed(summary) ? -summary.test.job.threads : summary.test.job.threads;
  });
}

Estimate CostRatio(std::span<const Match> matches, Cost cost) {
  std::vector<std::vector<Pair>> cases;
  for (const auto& [ours, theirs] : matches) {
    std::map<int, double> their_rounds;
    for (std::size_t at = 0; at < theirs->good.size(); ++at) their_rounds[theirs->rounds[at]] = cost(theirs->good[at]);
    std::vector<Pair>& pairs = cases.emplace_back();
    for (std::size_t at = 0; at < ours->good.size(); ++at) {
      const auto shared = their_rounds.find(ours->rounds[at]);
      if (shared != their_rounds.end()) pairs.push_back({shared->first, cost(ours->good[at]), shared->second});
    }
    if (pairs.empty()) pairs.push_back({0, Mean(ours->Costs(cost)).value(), Mean(theirs->Costs(cost)).value()});
  }
  return cases.size() == 1 ? RatioOfMeans(cases.front()) : RatioOverCases(cases);
}

Estimate PairedRatio(const Series& ours, const Series& theirs) {
  const Match match = {&ours, &theirs};
  return CostRatio({&match, 1}, SecondsPerOperation).inverse();
}

std::optional<double> WidestMargin(const CaseSummary& summary) {
  const auto first = std::ranges::find_if(summary.series, &Series::complete);
  if (first == summary.series.end()) return std::nullopt;
  std::optional<double> widest;
  for (const Series& other : std::span(first + 1, summary.series.end())) {
    if (other.complete()) widest = std::max(widest.value_or(0), PairedRatio(other, *first).margin());
  }
  return widest.value_or(first->speed.margin());
}

double Throughput(const Measurement& measured) { return static_cast<double>(measured.operations) / measured.seconds; }

std::vector<Contender> ContendersIn(std::span<const CaseSummary> cases) {
  std::vector<Contender> contenders;
  std::set<Contender> met;
  for (const CaseSummary& summary : cases) {
    for (const Series& series : summary.series) {
      if (met.insert(series.contender).second) contenders.push_back(series.contender);
    }
  }
  return contenders;
}

const Contender& ReferenceAmong(std::span<const Contender> candidates) {
  return *std::ranges::max_element(candidates, {}, [](const Contender& contender) {
    const bool is_reference = contender.backend == kReferenceBaseline;
    return std::pair(is_reference, is_reference && contender.reclaim == Reclaim::kFree);
  });
}

}  // namespace heaphammer
