#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/measure/trial.h"
#include "harness/sweep/sweep.h"

namespace heaphammer {

inline constexpr std::size_t kMostTrials = 1'000'000;

// Every contender runs every case, `repeats` times. A case whose heap is a multiple has a roomy size to begin with.
//
// A round holds each case once, with its contenders back to back, so that drift in the machine falls on all alike.
// Round 0 is in the order given; each later one is shuffled, in the same way whenever it is asked for.
struct Plan {
  std::size_t trials() const;

  // As they run that case. Variants that it does not tell apart run once.
  std::vector<Contender> ContendersOf(const Case& test) const;

  // Indexes of `cases`.
  std::vector<std::size_t> OrderOfRound(int repeat) const;

  // One case's part of a round.
  std::vector<TrialSpec> Block(std::size_t index, int repeat) const;

  std::vector<TrialSpec> Round(int repeat) const;

  std::vector<Case> cases;
  std::vector<Contender> contenders;
  int repeats = 1;
};

// Throws std::invalid_argument when the settings do not fit together.
Plan MakePlan(const Sweep& sweep);

// Throws std::invalid_argument unless the case's size and flags, with the contender's own, make a heap.
void RequireHeap(const Case& test, const Contender& contender);

// The ways in which the sweep would run that backend.
std::vector<Contender> VariantsOf(const std::string& backend, const Sweep& sweep);

struct Shard {
  bool operator==(const Shard&) const = default;

  int index = 1;  // From 1.
  int count = 1;
};

// Reads "2/8". Throws std::invalid_argument.
Shard ParseShard(const std::string& text);

// Deals the jobs out. All that can be compared on one job, whatever its backend, heap and flags, stays together.
Plan ShardOf(const Plan& whole, Shard shard);

}  // namespace heaphammer
