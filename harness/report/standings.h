// Contenders ranked over the cases of a sweep.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "harness/report/summary.h"

namespace heaphammer {

struct Standing {
  std::size_t cases_completed() const;

  Contender contender;
  std::vector<const Series*> series{};  // One for each of the league's cases. Null where it is not complete.
  Estimate speed{};                     // As a multiple of the reference's.
};

// At least two contenders, and the cases that all of them completed.
struct League {
  const Standing& leader() const { return ranked.front(); }
  const Standing& reference() const { return ranked[reference_place]; }
  // What the leader is held against: the reference, or else the runner-up.
  const Standing& rival() const { return ranked[reference_place == 0 ? 1 : reference_place]; }

  // The leader, and those that have an interval against it and still cannot be told from it.
  bool AmongTheFastest(const Standing& standing) const;

  // Those in which another of the ranked is clearly faster.
  std::vector<const CaseSummary*> CasesTheLeaderLost() const;

  std::vector<const CaseSummary*> cases{};
  std::vector<Standing> ranked{};  // Fastest first.
  // Those that completed only some of the cases. They cannot lead, lest failing a hard case should help.
  std::vector<Standing> unranked{};
  std::size_t reference_place = 0;
};

// Over as many of `cases` as any two contenders both completed. Absent if that is none.
std::optional<League> Rank(std::span<const CaseSummary> cases);

// These compare two of a league over the cases that both completed, of which there is at least one.
Estimate CostRatio(const Standing& ours, const Standing& theirs, Cost cost);
Estimate Lead(const Standing& ours, const Standing& theirs);
bool ClearlyFaster(const Standing& ahead, const Standing& behind);

}  // namespace heaphammer
