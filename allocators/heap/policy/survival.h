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

  // The part of the latest collection's work that every scavenge repeats, and that a larger Eden would make less
  // frequent. It leaves out tenuring, which happens once for each object.
  std::size_t recurring_bytes() const { return survived_bytes_ - tenured_bytes_ + overhead_bytes_; }

  // The share of the from-space that survived again, in the latest scavenge whose from-space was not empty.
  double second_survival_rate() const { return second_survival_rate_; }

 private:
  void ObserveScavenge(const Collection& collection);
  void ObserveFull(const Collection& collection);

  std::size_t young_bytes_ = 0;
  std::size_t survived_bytes_ = 0;  // Of young_bytes_.
  std::size_t tenured_bytes_ = 0;   // Survivors tenured from the from-space, which no later scavenge copies.
  std::size_t overhead_bytes_ = 0;
  std::size_t most_bytes_ = SIZE_MAX;
  double margin_ = 1;
  // The first guess is low, because a needless copy costs less than a needless promotion.
  double second_survival_rate_ = 0.25;
};

}  // namespace heaphammer
