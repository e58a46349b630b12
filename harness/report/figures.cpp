#include "harness/report/figures.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "allocators/platform/units.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

constexpr std::size_t kMostTicks = 8;
constexpr double kWidestLinearSpan = 4;

constexpr Topic kScaling = {"scaling", "Scaling",
                            "Throughput of all threads together; higher is better. Whiskers are 95% intervals."};
constexpr Topic kSettings = {"settings", "Settings",
                             "Throughput as one setting varies; higher is better. Whiskers are 95% intervals. A line "
                             "that the setting cannot move, such as a malloc's, shows the noise."};
constexpr Topic kThroughput = {"throughput", "Throughput", "Longer is better. Whiskers are 95% intervals."};
constexpr Topic kRunTime = {"run-time", "Time of a run", "Shorter is better. Whiskers are 95% intervals."};
constexpr Topic kTradeOff = {"time-memory", "Time against memory",
                             "Lower and further left is better. A line joins one backend's heap sizes."};

const Plot::Axis kThroughputAxis = {"million ops a second"};
const Plot::Axis kRunTimeAxis = {"wall time of a run, ms"};

Plot::Point PointWithInterval(const Estimate& estimate, double scale) {
  if (!estimate.bounded()) return {.y = scale * estimate.value()};
  return {0, scale * estimate.value(), scale * estimate.low(), scale * estimate.high()};
}

std::optional<Plot::Point> ThroughputPoint(const Series& series) { return PointWithInterval(series.speed, 1e-6); }

std::optional<Plot::Point> RunTimePoint(const Series& series) { return PointWithInterval(series.speed.inverse(), 1e3); }

Plot::Line& LineFor(Plot& plot, const Contender& contender) {
  const auto found = std::ranges::find(plot.lines, contender, &Plot::Line::contender);
  return found != plot.lines.end() ? *found : plot.lines.emplace_back(contender);
}

Plot::Axis AxisOf(const Curve& curve) {
  const double least = curve.steps.front().at->number;
  const double most = curve.steps.back().at->number;
  Plot::Axis axis = {curve.axis().name, least > 0 && most > kWidestLinearSpan * least};
  const auto place = [&](double number) { return axis.logarithmic ? std::log(number) : number; };
  for (const Curve::Step& step : curve.steps) {
    if (axis.ticks.empty() ||
        place(step.at->number) - place(axis.ticks.back().at) > (place(most) - place(least)) / (kMostTicks + 1)) {
      axis.ticks.push_back({step.at->number, step.at->text});
    }
  }
  return axis;
}

void AddTradeOffs(Plot& plot, const CaseSummary& summary) {
  for (const Series& series : summary.series) {
    if (!series.complete()) continue;
    const Plot::Point time = PointWithInterval(series.speed.inverse(), summary.test.command ? 1e3 : 1e9);
    Plot::Point& point = LineFor(plot, series.contender).points.emplace_back(time);
    point.x = Share(series.peak_rss_bytes(), kMiB);
  }
}

Plot EmptyTradeOff(const std::string& title, Plot::Shape shape, const Case& test) {
  return {&kTradeOff,
          title,
          shape,
          {"peak resident memory, MiB"},
          test.command ? kRunTimeAxis : Plot::Axis{"wall time for an operation, ns"}};
}

}  // namespace

Plot PlotAlong(const Curve& curve, const Topic& topic, Plot::Axis y, PointOf point) {
  Plot plot = {&topic, curve.name, Plot::Shape::kMarkedLines, AxisOf(curve), std::move(y)};
  for (const auto& [at, summary] : curve.steps) {
    for (const Series& series : summary->series) {
      if (const std::optional<Plot::Point> found = series.complete() ? point(series) : std::nullopt) {
        LineFor(plot, series.contender).points.emplace_back(*found).x = at->number;
      }
    }
  }
  return plot;
}

Plot PlotBars(const CaseSummary& summary, const Topic& topic, Plot::Axis y, PointOf point) {
  Plot plot = {&topic, NameOf(summary), Plot::Shape::kBars, std::move(y), {}};
  for (const Series& series : summary.series) {
    if (const std::optional<Plot::Point> found = series.complete() ? point(series) : std::nullopt) {
      plot.lines.push_back({series.contender, {*found}});
    }
  }
  return plot;
}

std::vector<Plot> SpeedPlots(std::span<const CaseSummary> cases, std::span<const Curve> curves) {
  std::vector<Plot> plots;
  std::set<const CaseSummary*> on_a_curve;
  std::set<const CaseSummary*> on_a_heap_curve;
  for (const Topic* topic : {&kScaling, &kSettings}) {
    for (const Curve& curve : curves) {
      if ((curve.axis().kind == Coordinate::Kind::kThreads) != (topic == &kScaling)) continue;
      if (curve.steps.front().summary->test.command) continue;
      plots.push_back(PlotAlong(curve, *topic, kThroughputAxis, ThroughputPoint));
      for (const Curve::Step& step : curve.steps) on_a_curve.insert(step.summary);
    }
  }
  for (const CaseSummary& summary : cases) {
    if (on_a_curve.contains(&summary) || summary.test.command) continue;
    plots.push_back(PlotBars(summary, kThroughput, kThroughputAxis, ThroughputPoint));
  }
  for (const CaseSummary& summary : cases) {
    if (summary.test.command) plots.push_back(PlotBars(summary, kRunTime, kRunTimeAxis, RunTimePoint));
  }
  for (const Curve& curve : curves) {
    if (curve.axis().kind != Coordinate::Kind::kHeap) continue;
    Plot& plot =
        plots.emplace_back(EmptyTradeOff(curve.name, Plot::Shape::kMarkedLines, curve.steps.front().summary->test));
    for (const Curve::Step& step : curve.steps) AddTradeOffs(plot, **on_a_heap_curve.insert(step.summary).first);
  }
  for (const std::span<const CaseSummary> part : SplitByWorkload(cases)) {
    const CaseSummary& summary = Busiest(part);
    if (on_a_heap_curve.contains(&summary)) continue;
    AddTradeOffs(plots.emplace_back(EmptyTradeOff(NameOf(summary), Plot::Shape::kDots, summary.test)), summary);
  }
  return plots;
}

}  // namespace heaphammer
