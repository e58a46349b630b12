#pragma once

#include "harness/check/search/strategies.h"

namespace heaphammer::check {

// Samples the schedules of the open program, guided by coverage, so that a deep fault is reached a step at a time and
// not by one long run of luck. A schedule that reaches something new is kept, and later ones often start as it did.
// Where two threads communicate through a word in a way that is rare, the other order is tried at once.
class Sampler {
 public:
  Sampler(Execution& execution, Random& random) : execution_(execution), random_(random) {}

  // Runs one execution, and maybe a few that follow from it.
  void Run(Strategy strategy);

  std::vector<std::vector<Segment>> starts;

 private:
  void KeepIfNew(std::uint64_t features);

  Execution& execution_;
  Random& random_;
};

}  // namespace heaphammer::check
