// The order in which a gate runs its pairs of trials, and when it stops.
#pragma once

#include <chrono>
#include <vector>

#include "harness/gate/comparison.h"

namespace heaphammer {

// Where trials run: this machine, or a simulated one.
class Testbed {
 public:
  virtual ~Testbed() = default;

  virtual Trial Run(const TrialSpec& spec) = 0;

  // The share of their time for which busy threads are kept from a core just now.
  virtual double ProbeStarvation() = 0;

  virtual bool TossCoin() = 0;
  virtual std::chrono::duration<double> elapsed() const = 0;
};

// Runs pairs until a case regresses, none is open, the machine proves unfit to pass one, or `budget` has elapsed.
// Returns a comparison for each case.
std::vector<Comparison> RunPairs(const GatePlan& plan, const Allowances& allowances,
                                 std::chrono::duration<double> budget, Testbed& testbed);

}  // namespace heaphammer
