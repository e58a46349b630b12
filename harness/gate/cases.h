// What a gate runs: the user's cases or its own, sized so that many pairs of trials fit the budget.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/sweep/plan.h"

namespace heaphammer {

struct GateCase {
  Case test;
  std::string name{};
  bool timed = true;            // Else only its memory is judged.
  bool contended = false;       // It can pass only where threads run at the same time.
  bool scaled = false;          // The gate chooses its operations.
  bool collects_fully = false;  // Its heap is sized so that base makes full collections.
};

struct GatePlan {
  // The same cases, with base and then head as the contenders.
  Plan AsSweep() const;

  Contender base;
  Contender head;
  std::vector<GateCase> cases{};
};

// The backends, repeats and budget of `sweep` are not used. Throws std::invalid_argument.
GatePlan PlanGate(const std::string& base, const std::string& head, Sweep sweep, int cores);

// Chooses the operations of the scaled cases, and the heaps that were given as multiples, by trials that are not
// judged.
void SizeCases(GatePlan& plan, const std::function<Trial(const TrialSpec&)>& run);

}  // namespace heaphammer
