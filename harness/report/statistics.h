// Means of positive quantities and their ratios, with confidence intervals that are symmetric in the logarithm.
#pragma once

#include <cstddef>
#include <optional>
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

  Estimate inverse() const { return {-log_value, log_error, freedom, drifted}; }

  double log_value = 0;
  double log_error = 0;  // The standard error.
  double freedom = 0;    // Its degrees of freedom.
  // The samples moved far, in a few long runs. The interval is widened for that, but cannot promise its coverage.
  bool drifted = false;
};

// What two contenders measured in one round.
struct Pair {
  int round;
  double ours;
  double theirs;
};

// These three take samples in the order of their measuring, at least one, and drop none. The standard error is widened
// for skew, and for neighbours that resemble each other.

// The arithmetic mean.
Estimate Mean(std::span<const double> samples);

// The mean of ours over the mean of theirs. What slowed both of a pair alike adds nothing to the error.
Estimate RatioOfMeans(std::span<const Pair> pairs);

// The geometric mean of each case's RatioOfMeans. A state of the machine may last through the cases of a round.
Estimate RatioOverCases(std::span<const std::vector<Pair>> cases);

// Of independent estimates, with Welch and Satterthwaite's degrees of freedom. `parts` is not empty.
Estimate GeometricMean(std::span<const Estimate> parts);

// Whether a ratio shows a difference: its 95% interval leaves out 1, and it is at least 2% from 1.
bool Distinguishes(const Estimate& ratio);

// The samples above a gap.
struct UpperGroup {
  std::size_t count;
  double multiple;  // Their mean over that of the rest.
};

// Present if three or more samples are parted by a gap of 25% that takes up most of their range.
std::optional<UpperGroup> FindUpperGroup(std::vector<double> samples);

// Returns the share of trials that a random slowdown can strike while all of `trials` still miss it one time in twenty.
double ShareThatMayGoUnseen(std::size_t trials);

}  // namespace heaphammer
