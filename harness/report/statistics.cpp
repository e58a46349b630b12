#include "harness/report/statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <limits>
#include <map>

namespace heaphammer {
namespace {

constexpr double kLeastNotableRatio = 1.02;
constexpr double kLeastGapBetweenGroups = 1.25;

// When slow samples come in runs, fewer of them are independent than were taken. Under kFewestTrustedSamples, the
// estimate of how many is itself too rough to rely on, which matters once the margin is wide.
constexpr double kFewestEffectiveSamples = 4;
constexpr double kFewestTrustedSamples = 16;
constexpr double kWidestMarginOfSlightDrift = 0.15;

// Cases are taken to move together when their error by rounds is this many times what independent ones would have.
constexpr double kLeastErrorOfCasesInStep = 1.15;

double LogMargin(const Estimate& estimate, double tail) {
  if (!estimate.bounded()) return std::numeric_limits<double>::infinity();
  // Long doubles would take ten times as long, for digits that nobody sees.
  using Doubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  return -quantile(boost::math::students_t_distribution<double, Doubles>(estimate.freedom), tail) * estimate.log_error;
}

double SumOfPowers(std::span<const double> values, int power) {
  double sum = 0;
  for (const double value : values) sum += std::pow(value, power);
  return sum;
}

// How many independent samples these are worth, if each resembles the one before as in a two-state Markov chain.
double EffectiveCount(std::span<const double> deviations) {
  const auto count = static_cast<double>(deviations.size());
  // By von Neumann's ratio, to which an odd sample at either end looks like the part of a run that it may be.
  double steps = 0;
  for (std::size_t at = 1; at < deviations.size(); ++at) steps += std::pow(deviations[at] - deviations[at - 1], 2);
  const double correlation = 1 - steps / SumOfPowers(deviations, 2) / 2;
  // Chance alone gives this much to about one series in ten.
  if (count <= kFewestEffectiveSamples || correlation < 1.2 / std::sqrt(count)) return count;
  // In a short series the correlation reads low, by about 3r / n.
  const double unbiased = std::min(correlation * (1 + 3 / count), 1.0);
  return std::max(count * (1 - unbiased) / (1 + unbiased), kFewestEffectiveSamples);
}

// `deviations` sum to 0. To first order, the error of `log_value` is their mean.
Estimate WithError(double log_value, std::span<const double> deviations) {
  const auto count = static_cast<double>(deviations.size());
  const double variance = SumOfPowers(deviations, 2) / count;
  if (count < 2 || variance < std::numeric_limits<double>::epsilon()) return {log_value, 0, count - 1};
  const double effective = EffectiveCount(deviations);
  // A few slow samples understate how many there might have been. This is the term for skew in the Edgeworth expansion
  // of a two-sided 95% interval's coverage.
  const double skew = SumOfPowers(deviations, 3) / count / std::pow(variance, 1.5);
  Estimate estimate = {log_value, std::sqrt(variance / (effective - 1) * (1 + skew * skew / effective)), effective - 1};
  estimate.drifted =
      effective < std::min(count, kFewestTrustedSamples) && estimate.margin() > kWidestMarginOfSlightDrift;
  return estimate;
}

// A ratio of means by the delta method.
struct LinearRatio {
  explicit LinearRatio(std::span<const Pair> pairs) {
    double ours = 0;
    double theirs = 0;
    for (const Pair& pair : pairs) {
      ours += pair.ours / static_cast<double>(pairs.size());
      theirs += pair.theirs / static_cast<double>(pairs.size());
    }
    log_value = std::log(ours / theirs);
    for (const Pair& pair : pairs) deviations.push_back(pair.ours / ours - pair.theirs / theirs);
  }

  double log_value;
  std::vector<double> deviations;
};

double Average(std::span<const double> values) { return SumOfPowers(values, 1) / static_cast<double>(values.size()); }

}  // namespace

double Estimate::value() const { return std::exp(log_value); }

double Estimate::low(double tail) const { return std::exp(log_value - LogMargin(*this, tail)); }

double Estimate::high(double tail) const { return std::exp(log_value + LogMargin(*this, tail)); }

Estimate Mean(std::span<const double> samples) {
  std::vector<Pair> against_one;
  against_one.reserve(samples.size());
  for (const double sample : samples) against_one.push_back({0, sample, 1});
  return RatioOfMeans(against_one);
}

Estimate RatioOfMeans(std::span<const Pair> pairs) {
  const LinearRatio ratio(pairs);
  return WithError(ratio.log_value, ratio.deviations);
}

Estimate RatioOverCases(std::span<const std::vector<Pair>> cases) {
  std::vector<Estimate> parts;
  std::map<int, double> error_by_round;
  for (const std::vector<Pair>& pairs : cases) {
    const LinearRatio ratio(pairs);
    parts.push_back(WithError(ratio.log_value, ratio.deviations));
    for (std::size_t at = 0; at < pairs.size(); ++at) {
      error_by_round[pairs[at].round] += ratio.deviations[at] / static_cast<double>(pairs.size() * cases.size());
    }
  }
  const Estimate independent = GeometricMean(parts);
  if (!independent.bounded()) return independent;
  std::vector<double> deviations;
  deviations.reserve(error_by_round.size());
  for (const auto& [round, error] : error_by_round) {
    deviations.push_back(error * static_cast<double>(error_by_round.size()));
  }
  const Estimate in_step = WithError(independent.log_value, deviations);
  return in_step.log_error > kLeastErrorOfCasesInStep * independent.log_error ? in_step : independent;
}

Estimate GeometricMean(std::span<const Estimate> parts) {
  const auto count = static_cast<double>(parts.size());
  double log_value = 0;
  for (const Estimate& part : parts) log_value += part.log_value / count;
  if (!std::ranges::all_of(parts, &Estimate::bounded)) return {log_value};
  double variance = 0;
  double doubt = 0;
  double drifted_variance = 0;
  for (const Estimate& part : parts) {
    variance += std::pow(part.log_error, 2);
    doubt += std::pow(part.log_error, 4) / part.freedom;
    if (part.drifted) drifted_variance += std::pow(part.log_error, 2);
  }
  Estimate mean = {log_value, std::sqrt(variance) / count,
                   doubt > 0 ? variance * variance / doubt : parts.front().freedom};
  mean.drifted = drifted_variance > variance / 2 && mean.margin() > kWidestMarginOfSlightDrift;
  return mean;
}

bool Distinguishes(const Estimate& ratio) {
  return std::abs(ratio.log_value) > std::max(LogMargin(ratio, kUsualTail), std::log(kLeastNotableRatio));
}

std::optional<UpperGroup> FindUpperGroup(std::vector<double> samples) {
  if (samples.size() < 3) return std::nullopt;
  std::ranges::sort(samples);
  const double least_gap = std::max(kLeastGapBetweenGroups, std::sqrt(samples.back() / samples.front()));
  for (std::size_t at = 1; at < samples.size(); ++at) {
    if (samples[at] < least_gap * samples[at - 1]) continue;
    const std::span<const double> all = samples;
    return UpperGroup{samples.size() - at, Average(all.subspan(at)) / Average(all.first(at))};
  }
  return std::nullopt;
}

double ShareThatMayGoUnseen(std::size_t trials) {
  return 1 - std::pow(2 * kUsualTail, 1 / static_cast<double>(trials));
}

}  // namespace heaphammer
