#include "harness/report/reasons.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "harness/report/wording.h"

namespace heaphammer {
namespace {

constexpr double kNotableCollisionShare = 0.01;
// Pauses explain a gap when they make up this much of it.
constexpr double kNotablePauseShareOfGap = 0.5;

// Absent if it collected and nothing timed that. A JVM reports only its collections' total time.
std::optional<double> PauseShare(const Measurement& measured) {
  const Collections& collections = measured.collections;
  const bool timed = measured.pause_ns || collections.minor_ns || collections.full_ns;
  if (!timed && collections.minor + collections.full > 0) return std::nullopt;
  const std::uint64_t paused_ns =
      measured.pause_ns ? measured.pause_ns->total : collections.minor_ns.value_or(0) + collections.full_ns.value_or(0);
  return static_cast<double>(paused_ns) / 1e9 / measured.seconds;
}

std::optional<double> AtomicsIn1000(const Measurement& measured) {
  if (!measured.contention || !measured.contention->cas_attempts) return std::nullopt;
  return 1000 * Share(measured.contention->shared_operations() - measured.contention->locks, measured.operations);
}

std::optional<double> LocksIn1000(const Measurement& measured) {
  if (!measured.contention) return std::nullopt;
  return 1000 * Share(measured.contention->locks, measured.operations);
}

// Of the typical repeats. Absent unless every case has it.
std::optional<double> MeanOverCases(const Standing& standing, std::optional<double> (*figure)(const Measurement&)) {
  double sum = 0;
  for (const Series* series : standing.series) {
    const std::optional<double> value = figure(series->typical());
    if (!value) return std::nullopt;
    sum += *value;
  }
  return sum / static_cast<double>(standing.series.size());
}

// Failed CASes and lock waits, in the case that has most.
double WorstCollisionShare(const Standing& standing) {
  double worst = 0;
  for (const Series* series : standing.series) {
    const Contention counters = series->typical().contention.value_or(Contention{});
    worst = std::max(worst, Share(counters.cas_failures.value_or(0) + counters.lock_waits,
                                  counters.cas_attempts.value_or(0) + counters.locks));
  }
  return worst;
}

std::optional<std::string> Synchronisation(const Standing& standing) {
  const std::optional<double> locks = MeanOverCases(standing, LocksIn1000);
  if (!locks) return std::nullopt;
  const std::optional<double> atomics = MeanOverCases(standing, AtomicsIn1000);
  std::vector<std::string> counts;
  if (atomics && (*atomics > 0 || *locks == 0)) counts.push_back(Rounded(*atomics) + " shared atomics");
  if (!atomics || *locks > 0) counts.push_back(Rounded(*locks) + " locks");
  std::string text = Listed(counts) + " in 1000 ops";
  if (const double worst = WorstCollisionShare(standing); worst >= kNotableCollisionShare) {
    text += fmt::format(", up to {} contended", Percent(worst));
  }
  return atomics ? text : text + "; its atomics are not counted";
}

// Whether, with the time in pauses taken from both, the leader would keep under half of its lead.
bool LosesInCollections(const Standing& standing, const Standing& leader) {
  double log_ratio_of_rest = 0;
  for (std::size_t at = 0; at < standing.series.size(); ++at) {
    const std::optional<double> ours = PauseShare(standing.series[at]->typical());
    const std::optional<double> theirs = PauseShare(leader.series[at]->typical());
    if (!ours || !theirs) return false;
    log_ratio_of_rest += std::log((1 - *ours) / (1 - *theirs)) / static_cast<double>(standing.series.size());
  }
  const double lead = Lead(leader, standing).value();
  return ClearlyFaster(leader, standing) &&
         lead * std::exp(log_ratio_of_rest) - 1 < kNotablePauseShareOfGap * (lead - 1);
}

}  // namespace

Paragraph Reasons(const Ranking& ranking) {
  Paragraph paragraph = {"What the counters show:"};
  for (const Standing& standing : ranking.ranked) {
    std::vector<std::string> facts;
    if (std::optional<std::string> counts = Synchronisation(standing)) facts.push_back(std::move(*counts));
    const std::optional<double> paused = MeanOverCases(standing, PauseShare);
    if (paused && standing.contender.reclaim == Reclaim::kGc) {
      facts.push_back(fmt::format(
          "paused {} of the time{}", Percent(*paused),
          LosesInCollections(standing, ranking.leader()) ? ", which is most of its gap to the fastest" : ""));
    }
    if (!facts.empty())
      paragraph.points.push_back(fmt::format("{}: {}.", LabelOf(standing.contender), fmt::join(facts, "; ")));
  }
  return paragraph;
}

}  // namespace heaphammer
