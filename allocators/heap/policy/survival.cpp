#include "allocators/heap/policy/survival.h"

#include <cmath>

#include "allocators/heap/policy/collection_costs.h"

namespace heaphammer {
namespace {

constexpr double kWidestMargin = 1.3;
constexpr double kSteadyMargin = 1.05;  // When the last two scavenges copied the same.

}  // namespace

void Survival::Observe(const Collection& collection, std::optional<std::size_t> steady_peak_bytes) {
  collection.kind == CollectionKind::kMinor ? ObserveScavenge(collection) : ObserveFull(collection);
  const auto most_bytes = static_cast<std::size_t>(static_cast<double>(steady_peak_bytes.value_or(0)) * kWidestMargin);
  most_bytes_ = survived_bytes_ < most_bytes ? most_bytes : SIZE_MAX;
}

void Survival::ObserveFull(const Collection& collection) {
  // After a promotion failure, the failed scavenge is the better guide to the next one: dead old objects keep young
  // ones alive in a scavenge, but not in marking.
  if (collection.cause == CollectionCause::kPromotionFailure) return;
  young_bytes_ = collection.before.young_bytes();
  survived_bytes_ = collection.live->young_bytes;
  tenured_bytes_ = 0;
  margin_ = kWidestMargin;
}

void Survival::ObserveScavenge(const Collection& collection) {
  const ScavengeResult& result = *collection.scavenge;
  const HeapUsage& before = collection.before;
  const auto formerly = static_cast<double>(survived_bytes_ + 1);
  young_bytes_ = before.young_bytes();
  survived_bytes_ = result.reached_bytes();
  margin_ = std::min(kWidestMargin, kSteadyMargin + std::abs(static_cast<double>(survived_bytes_) / formerly - 1));
  overhead_bytes_ = CollectionCosts::OverheadBytes(result);
  // At threshold 0 what was tenured came straight from Eden.
  tenured_bytes_ = collection.threshold_used > 0 ? result.tenured_bytes : 0;
  if (before.from.used_bytes == 0 || result.promotion_failed()) return;
  const std::size_t lasting_bytes = tenured_bytes_ + result.survivor_bytes() - result.ages[1];
  // The ages of objects that overflowed into old are not recorded, so they are assumed to be like those of the others.
  const double placed = 1 - static_cast<double>(result.overflowed_bytes) / static_cast<double>(survived_bytes_ + 1);
  second_survival_rate_ =
      std::min(1.0, static_cast<double>(lasting_bytes) / placed / static_cast<double>(before.from.used_bytes));
}

// Assumes the worst: survivors grow in proportion to the young generation, but do not shrink with it.
std::size_t Survival::Forecast(std::size_t young_bytes) const {
  if (young_bytes_ == 0) return young_bytes;
  const double growth = std::max(1.0, static_cast<double>(young_bytes) / static_cast<double>(young_bytes_));
  return std::min(
      {young_bytes, most_bytes_, static_cast<std::size_t>(static_cast<double>(survived_bytes_) * growth * margin_)});
}

}  // namespace heaphammer
