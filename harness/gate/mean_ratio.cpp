#include "harness/gate/mean_ratio.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace heaphammer {
namespace {

// Of the normal prior on the differences' mean over their standard deviation. With this value the bounds are about 3
// standard errors wide from 40 pairs to 400, and a plain difference shows after 10.
constexpr double kPriorPrecision = 2;

// Values of S^2 / V, as defined next.
constexpr double kLeastLeaning = 1.5;
constexpr double kUsualCriticalValue = 13;

// Take n normal differences with mean 0, sum S and sum of squares V, and let c be the prior's precision. Then
//   sqrt(c / (n + c)) * (1 - S^2 / (V * (n + c))) ^ (-n / 2)
// is the likelihood ratio of Student's t-test, mixed over the prior. That is a martingale, so by Ville's inequality it
// ever reaches 1 / a with a chance of at most a, half on each side. Returns the S^2 / V at which it does.
double CriticalValue(int pairs, double tail) {
  const double weight = pairs + kPriorPrecision;
  return weight * (1 - std::pow(4 * tail * tail * kPriorPrecision / weight, 1.0 / pairs));
}

}  // namespace

void MeanRatio::Add(double base, double head) {
  ++pairs_;
  base_ += base;
  head_ += head;
  base_squares_ += base * base;
  head_squares_ += head * head;
  products_ += base * head;
}

double MeanRatio::low(double tail) const { return BoundsAt(tail, 0).low; }

double MeanRatio::high(double tail, double unseen) const { return BoundsAt(tail, unseen).high; }

// While the mean difference holds, S^2 / V grows in proportion to the pairs.
double MeanRatio::PairsToExceed(double limit) const {
  const double sum = head_ - limit * base_;
  const double squares = head_squares_ - 2 * limit * products_ + limit * limit * base_squares_;
  if (sum <= 0 || sum * sum <= kLeastLeaning * squares) return std::numeric_limits<double>::infinity();
  return pairs_ * (kUsualCriticalValue * squares / (sum * sum) - 1);
}

// Fieller's method: the ratios r for which the differences head - r * base could have a mean of 0 are those where
// a * r^2 - 2 * b * r + c is negative.
MeanRatio::Bounds MeanRatio::BoundsAt(double tail, double unseen) const {
  constexpr Bounds kUnbounded = {0, std::numeric_limits<double>::infinity()};
  if (pairs_ == 0) return kUnbounded;
  const double critical = CriticalValue(pairs_, tail);
  const double a = base_ * base_ - critical * base_squares_;
  const double b = base_ * head_ - critical * products_;
  const double c = head_ * head_ - critical * (head_squares_ + std::pow(unseen * base_mean(), 2));
  if (a <= 0) return kUnbounded;
  const double root = std::sqrt(std::max(b * b - a * c, 0.0));
  return {std::max((b - root) / a, 0.0), (b + root) / a};
}

}  // namespace heaphammer
