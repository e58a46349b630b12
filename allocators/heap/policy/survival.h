#pragma once

#include "allocators/heap/events.h"

namespace heaphammer {

// Forecasts the work of the next scavenge from what survived the latest collection.
class Survival {
 public:
  // `steady_peak_bytes` is the most that is alive at once, if that is known.
  void Observe(const Collection& collection, std::optional<std::size_t> steady_peak_bytes);

  // The most that is expected to survive of `young_bytes`.
  std::size_t Forecast(std::size_t young_bytes) const;

  // What a scavenge spends on roots and cards, in bytes that it could have copied.
  std::size_t overhead_bytes() const { return overhead_bytes_; }

  // The part of the latest collection's work that a larger Eden would have spread thinner.
  std::size_t recurring_bytes() const { return survived_bytes_ - settled_bytes_ + overhead_bytes_; }

  // The share of the from-space that survived the latest scavenge with one.
  double lasting_rate() const { return lasting_rate_; }

 private:
  void ObserveScavenge(const Collection& collection);
  void ObserveFull(const Collection& collection);

  std::size_t young_bytes_ = 0;
  std::size_t survived_bytes_ = 0;  // Of young_bytes_.
  std::size_t settled_bytes_ = 0;   // Of those, tenured from a survivor space: no later scavenge copies them.
  std::size_t overhead_bytes_ = 0;
  std::size_t most_bytes_ = SIZE_MAX;
  double margin_ = 1;
  double lasting_rate_ = 0.25;  // Until measured. A needless copy costs less than a needless promotion.
};

}  // namespace heaphammer
