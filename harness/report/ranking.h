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
  std::vector<const Series*> series{};  // One for each of the ranking's cases. Null where it is not complete.
  Estimate speed{};                     // As a multiple of the reference's.
};

// At least two contenders, and the cases that all of them completed.
struct Ranking {
  const Standing& leader() const { return ranked.front(); }
  const Standing& reference() const { return ranked[reference_place]; }
  // What the leader is compared with: the reference, or else the runner-up.
  const Standing& rival() const { return ranked[reference_place == 0 ? 1 : reference_place]; }

  // True for the leader, and for a contender whose ratio to the leader has an interval that shows no difference.
  bool AmongTheFastest(const Standing& standing) const;

  // The cases in which another ranked contender is clearly faster.
  std::vector<const CaseSummary*> CasesTheLeaderLost() const;

  std::vector<const CaseSummary*> cases{};
  std::vector<Standing> ranked{};  // Fastest first.
  // Those that completed only some of the cases. They cannot lead, or failing a hard case would help.
  std::vector<Standing> unranked{};
  std::size_t reference_place = 0;
};

// Takes the largest set of cases that two contenders both completed, and ranks every contender that completed those.
// Absent if no two have a case in common.
std::optional<Ranking> Rank(std::span<const CaseSummary> cases);

// These compare two of a ranking over the cases that both completed, of which there is at least one.
Estimate CostRatio(const Standing& ours, const Standing& theirs, Cost cost);
Estimate Lead(const Standing& ours, const Standing& theirs);
bool ClearlyFaster(const Standing& ahead, const Standing& behind);

}  // namespace heaphammer
