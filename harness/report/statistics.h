// Confidence intervals for positive quantities, worked out on their logarithms so that ratios are differences.
#pragma once

#include <span>
#include <vector>

namespace heaphammer {

// The chance of missing on each side of a 95% interval.
inline constexpr double kUsualTail = 0.025;

struct Estimate {
  // One sample gives no interval.
  bool bounded() const { return freedom > 0; }

  double value() const;

  // The truth lies beyond each end with a chance of `tail`. Unless bounded, they are 0 and infinity.
  double low(double tail = kUsualTail) const;
  double high(double tail = kUsualTail) const;

  // How far the upper end lies above the value, as a share of it.
  double margin(double tail = kUsualTail) const { return high(tail) / value() - 1; }

  double log_value = 0;
  double log_error = 0;  // The standard error.
  double freedom = 0;    // Its degrees of freedom.
};

// The geometric mean without the lowest and the highest fifth, with Tukey and McLaughlin's standard error. A repeat
// that the machine disturbed thus moves neither the value nor the interval far. `samples` is not empty.
Estimate TrimmedMean(std::vector<double> samples);

// Of independent estimates, with Welch and Satterthwaite's degrees of freedom. `parts` is not empty.
Estimate GeometricMean(std::span<const Estimate> parts);

// Whether a ratio shows a difference: its 95% interval leaves out 1, and it is at least 2% from 1.
bool Distinguishes(const Estimate& ratio);

}  // namespace heaphammer
