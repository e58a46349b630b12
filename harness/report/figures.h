// Which figures a report has.
#pragma once

#include <span>
#include <vector>

#include "harness/report/axes.h"
#include "harness/report/plot.h"

namespace heaphammer {

// Throughput along each curve, or by contender where nothing was swept; then time against memory.
std::vector<Plot> SpeedPlots(std::span<const CaseSummary> cases, std::span<const Curve> curves);

// Latency, pauses, contention, memory and holes, as far as they were measured.
std::vector<Plot> DetailPlots(std::span<const CaseSummary> cases, std::span<const Curve> curves);

// A plot with the curve's setting along x, and a line for each contender for which `point` gives a y.
using PointOf = std::optional<Plot::Point> (*)(const Series& series);
Plot PlotAlong(const Curve& curve, const Topic& topic, Plot::Axis y, PointOf point);

// A plot with a bar for each contender for which `point` gives a y.
Plot PlotBars(const CaseSummary& summary, const Topic& topic, Plot::Axis y, PointOf point);

}  // namespace heaphammer
