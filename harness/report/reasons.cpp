#include "harness/report/reasons.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// A contender synchronises notably more when it does so once in ten operations, and ten times as often as the leader.
constexpr double kNotableSyncsPerOperation = 0.1;
constexpr double kNotableSyncRatio = 10;
constexpr double kNotableCollisionShare = 0.001;
// Pauses explain a gap when they make up this much of it.
constexpr double kNotablePauseShareOfGap = 0.5;

// Each figure is a mean over the cases. Counts are per operation.
struct Profile {
  double syncs() const { return atomics + locks; }

  bool counts_syncs = false;
  double atomics = 0;
  double locks = 0;
  double worst_collision_share = 0;  // Failed CASes and lock waits, in the case that has most.
  double pause_share = 0;
};

Contention CountersOf(const Series& series) { return series.typical().contention.value_or(Contention{}); }

// A JVM reports only its collections' total time.
double PauseShare(const Series& series) {
  const Measurement& measured = series.typical();
  const Collections& collections = measured.collections;
  const std::uint64_t paused_ns =
      measured.pause_ns ? measured.pause_ns->total : collections.minor_ns.value_or(0) + collections.full_ns.value_or(0);
  return static_cast<double>(paused_ns) / 1e9 / measured.seconds;
}

Profile ProfileOf(const Standing& standing) {
  Profile profile;
  profile.counts_syncs = CountersOf(*standing.series.front()).cas_attempts.has_value();
  profile.atomics = standing.Mean([](const Series& series) {
    return Share(CountersOf(series).shared_operations() - CountersOf(series).locks, series.typical().operations);
  });
  profile.locks =
      standing.Mean([](const Series& series) { return Share(CountersOf(series).locks, series.typical().operations); });
  profile.pause_share = standing.Mean(PauseShare);
  for (const Series* series : standing.series) {
    const Contention counters = CountersOf(*series);
    profile.worst_collision_share =
        std::max(profile.worst_collision_share, Share(counters.cas_failures.value_or(0) + counters.lock_waits,
                                                      counters.cas_attempts.value_or(0) + counters.locks));
  }
  return profile;
}

std::string Evidence(const Standing& standing) {
  const Profile profile = ProfileOf(standing);
  std::vector<std::string> facts;
  if (profile.counts_syncs) {
    std::vector<std::string> syncs;
    if (profile.atomics > 0 || profile.locks == 0) syncs.push_back(Figure(1000 * profile.atomics) + " shared atomics");
    if (profile.locks > 0) syncs.push_back(Figure(1000 * profile.locks) + " locks");
    facts.push_back(fmt::format("{} in 1000 operations", fmt::join(syncs, " and ")));
    if (profile.worst_collision_share >= kNotableCollisionShare)
      facts.back() += fmt::format(", up to {} of them contended", Percent(profile.worst_collision_share));
  }
  facts.push_back(standing.contender.reclaim == Reclaim::kGc
                      ? fmt::format("{} of the time in collections", Percent(profile.pause_share))
                      : "every object released one by one");
  if (standing.contender.reclaim == Reclaim::kCount) facts.emplace_back("atomic reference counts on top");
  if (!profile.counts_syncs) {
    facts.push_back(standing.series.front()->typical().contention
                        ? Figure(1000 * profile.locks) + " locks in 1000 operations; its atomics are not counted"
                        : "its own contention is not measured");
  }
  return fmt::to_string(fmt::join(facts, "; "));
}

// Says only what the counters support.
std::string Cause(const Standing& standing, std::span<const Standing> standings) {
  const Standing& leader = standings.front();
  const Profile profile = ProfileOf(standing);
  const Profile leading = ProfileOf(leader);
  if (&standing == &leader) {
    const bool private_path = profile.counts_syncs && profile.syncs() < kNotableSyncsPerOperation;
    return private_path ? "Its threads allocate from their own buffers and seldom meet. " : "";
  }
  if (!ClearlyFaster(leader, standing)) return "";
  if (leading.counts_syncs &&
      profile.syncs() > std::max(kNotableSyncsPerOperation, kNotableSyncRatio * leading.syncs())) {
    return "Its allocations go through shared state. ";
  }
  const double time = leader.score / standing.score;  // As a multiple of the leader's.
  if (profile.pause_share * time - leading.pause_share > kNotablePauseShareOfGap * (time - 1)) {
    return "It loses most of the difference in collections. ";
  }
  if (leader.contender.reclaim != Reclaim::kGc) return "";
  // The regime cannot explain falling behind another that frees.
  const auto frees = [](const Standing& other) { return other.contender.reclaim == Reclaim::kFree; };
  if (&standing == std::to_address(std::ranges::find_if(standings, frees))) {
    return "It pays for each dead object, where a collector pays mostly for the live ones. ";
  }
  return "";
}

}  // namespace

Paragraph Reasons(std::span<const Standing> standings) {
  Paragraph paragraph = {"Why, with each one's throughput as a share of the fastest:"};
  for (const Standing& standing : standings) {
    paragraph.points.push_back(fmt::format("{}, {}. {}Measured: {}.", LabelOf(standing.contender),
                                           Percent(standing.score / standings.front().score),
                                           Cause(standing, standings), Evidence(standing)));
  }
  return paragraph;
}

}  // namespace heaphammer
