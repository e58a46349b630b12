// The metrics that measure/metric_keys.h declares, as a flat list. Series and lists of sites are not among them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "harness/measure/metric_keys.h"

namespace heaphammer {

struct Metric {
  std::string path;  // Its JSON keys: "contention.lock_waits".
  std::optional<MetricColumn> column;
};

// The first stands for what was not measured.
using MetricValue = std::variant<std::monostate, std::uint64_t, double, std::string_view>;

std::span<const Metric> Metrics();

// One for each of Metrics(). Text refers into `measured`.
std::vector<MetricValue> MetricValuesOf(const Measurement& measured);

}  // namespace heaphammer
