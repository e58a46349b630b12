#pragma once

#include "harness/check/search/strategies.h"

namespace heaphammer::check {

// Samples the schedules of the open program. A schedule that reaches something new is kept, and later ones often start
// as it did: a deep fault is then reached a step at a time, and not by one long run of luck.
class Sampler {
 public:
  Sampler(Execution& execution, Random& random) : execution_(execution), random_(random) {}

  void Run(Strategy strategy) {
    const std::uint64_t features = site_coverage.features();
    const bool follows = !starts.empty() && random_.OneIn(2);
    // The later of two, since it has probably come further.
    const std::size_t pick = std::max(random_.Below(starts.size()), random_.Below(starts.size()));
    Sample(execution_, random_, strategy, follows ? std::span<const Segment>(starts[pick]) : std::span<const Segment>());
    const std::vector<Segment>& schedule = execution_.schedule();
    if (site_coverage.features() > features && schedule.size() > 1 && schedule.size() < kLongestStart) starts.push_back(schedule);
  }

  std::vector<std::vector<Segment>> starts;

 private:
  static constexpr std::size_t kLongestStart = 512;

  Execution& execution_;
  Random& random_;
};

}  // namespace heaphammer::check
