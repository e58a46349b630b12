#include "allocators/collectors/collectors.h"

#include <numeric>

#include "allocators/collectors/collectors_for.h"

namespace heaphammer {

ScavengeResult& ScavengeResult::operator+=(const ScavengeResult& other) {
  for (std::size_t age = 0; age < ages.size(); ++age) ages[age] += other.ages[age];
  tenured_bytes += other.tenured_bytes;
  overflowed_bytes += other.overflowed_bytes;
  self_forwarded_bytes += other.self_forwarded_bytes;
  workers += other.workers;
  copying += other.copying;
  return *this;
}

std::size_t ScavengeResult::survivor_bytes() const { return std::accumulate(ages.begin(), ages.end(), std::size_t{0}); }

std::unique_ptr<Collectors> Collectors::Make(Widths widths, const CollectorSetup& setup) {
  if (widths == Widths::kDefault) return std::make_unique<CollectorsFor<DefaultModel>>(setup);
  return std::make_unique<CollectorsFor<GeneralModel>>(setup);
}

}  // namespace heaphammer
