#include "harness/check/search/sampler.h"

namespace heaphammer::check {
namespace {

constexpr std::size_t kLongestStart = 512;
// The reversals of one execution may cost this much together, once the first has run.
constexpr std::uint64_t kReversalsCost = 50'000;

}  // namespace

void Sampler::KeepIfNew(std::uint64_t features) {
  const std::vector<Segment>& schedule = execution_.schedule();
  if (site_coverage.features() > features && schedule.size() > 1 && schedule.size() < kLongestStart)
    starts.push_back(schedule);
}

void Sampler::Run(Strategy strategy) {
  std::uint64_t features = site_coverage.features();
  std::span<const Segment> start;
  // The later of two, since it has probably come further.
  if (!starts.empty() && random_.OneIn(2))
    start = starts[std::max(random_.Below(starts.size()), random_.Below(starts.size()))];
  site_coverage.rare_communications.clear();
  Sample(execution_, random_, strategy, start);
  if (strategy == RunPeriodically) return;  // A cycle's segments are not recorded.
  KeepIfNew(features);
  if (site_coverage.rare_communications.empty() || execution_.schedule().size() >= kLongestStart) return;

  const std::vector<Segment> schedule = execution_.schedule();
  const auto first_step = static_cast<std::uint32_t>(execution_.first_step());
  const std::uint64_t last_cost = execution_.cost() + kReversalsCost;
  for (const SiteCoverage::Communication& communication : std::exchange(site_coverage.rare_communications, {})) {
    if (execution_.cost() > last_cost) break;
    features = site_coverage.features();
    RunReversed(execution_, random_, schedule, communication.store_step - first_step, communication);
    KeepIfNew(features);
  }
}

}  // namespace heaphammer::check
