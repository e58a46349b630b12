#include "harness/report/metric_values.h"

#include <type_traits>

namespace heaphammer {
namespace {

// Visits every metric, measured or not, so that each has the same place for every trial.
struct MetricWalk {
  template <class T>
  void operator()(const char* name, T& value, std::optional<MetricColumn> column = {}) const {
    if constexpr (requires { Keys(value, *this); }) {
      Keys(value, MetricWalk{metrics, values, metrics != nullptr ? prefix + name + "." : "", measured});
    } else {
      if (metrics != nullptr) metrics->push_back({prefix + name, column});
      using Held = std::conditional_t<std::is_unsigned_v<T>, std::uint64_t,
                                      std::conditional_t<std::is_arithmetic_v<T>, double, std::string_view>>;
      values.push_back(measured ? MetricValue(static_cast<Held>(value)) : MetricValue());
    }
  }

  template <class T>
  void operator()(const char* name, std::optional<T>& value, std::optional<MetricColumn> column = {}) const {
    T absent{};
    MetricWalk{metrics, values, prefix, measured && value}(name, value ? *value : absent, column);
  }

  template <class T>
  void operator()(const char* /*name*/, std::vector<T>& /*series*/) const {}

  std::vector<Metric>* metrics;  // Null if only values are wanted.
  std::vector<MetricValue>& values;
  std::string prefix{};
  bool measured = true;
};

}  // namespace

std::span<const Metric> Metrics() {
  static const std::vector<Metric> kMetrics = [] {
    std::vector<Metric> metrics;
    std::vector<MetricValue> values;
    Measurement any;
    Keys(any, MetricWalk{&metrics, values});
    return metrics;
  }();
  return kMetrics;
}

std::vector<MetricValue> MetricValuesOf(const Measurement& measured) {
  std::vector<MetricValue> values;
  values.reserve(Metrics().size());
  // Keys serves readers of JSON too, so it takes no constant. This walk writes nothing.
  Keys(const_cast<Measurement&>(measured), MetricWalk{nullptr, values});
  return values;
}

}  // namespace heaphammer
