#include "harness/report/statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <limits>
#include <numeric>

namespace heaphammer {
namespace {

constexpr double kLeastNotableRatio = 1.02;

double LogMargin(const Estimate& estimate, double tail) {
  if (!estimate.bounded()) return std::numeric_limits<double>::infinity();
  // Long doubles would take ten times as long, for digits that nobody sees.
  using Doubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return -quantile(boost::math::students_t_distribution<double, Doubles>(estimate.freedom), tail) * estimate.log_error;
}

}  // namespace

double Estimate::value() const { return std::exp(log_value); }

double Estimate::low(double tail) const { return std::exp(log_value - LogMargin(*this, tail)); }

double Estimate::high(double tail) const { return std::exp(log_value + LogMargin(*this, tail)); }

Estimate TrimmedMean(std::vector<double> samples) {
  for (double& sample : samples) sample = std::log(sample);
  std::ranges::sort(samples);
  const std::size_t cut = samples.size() / 5;
  const std::span middle = std::span(samples).subspan(cut, samples.size() - 2 * cut);
  const auto mean_of = [](std::span<const double> part) {
    return std::reduce(part.begin(), part.end()) / static_cast<double>(part.size());
  };
  if (middle.size() == 1) return {middle.front()};

  for (double& sample : samples) sample = std::clamp(sample, middle.front(), middle.back());
  const double winsorized_mean = mean_of(samples);
  double squares = 0;
  for (const double sample : samples) squares += std::pow(sample - winsorized_mean, 2);
  const auto kept = static_cast<double>(middle.size());
  return {mean_of(middle), std::sqrt(squares / kept / (kept - 1)), kept - 1};
}

Estimate GeometricMean(std::span<const Estimate> parts) {
  const auto count = static_cast<double>(parts.size());
  double log_value = 0;
  for (const Estimate& part : parts) log_value += part.log_value / count;
  if (!std::ranges::all_of(parts, &Estimate::bounded)) return {log_value};
  double variance = 0;
  double doubt = 0;
  for (const Estimate& part : parts) {
    variance += std::pow(part.log_error, 2);
    doubt += std::pow(part.log_error, 4) / part.freedom;
  }
  return {log_value, std::sqrt(variance) / count, doubt > 0 ? variance * variance / doubt : parts.front().freedom};
}

bool Distinguishes(const Estimate& ratio) {
  return std::abs(ratio.log_value) > std::max(LogMargin(ratio, kUsualTail), std::log(kLeastNotableRatio));
}

}  // namespace heaphammer
