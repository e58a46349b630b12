#include <algorithm>
#include <array>

#include "allocators/platform/units.h"
#include "harness/report/figures.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

using Point = Plot::Point;

constexpr Topic kLatency = {"latency", "Latency tails",
                            "How long one allocation took, by percentile, the timer's cost included; lower is better. "
                            "Only an open loop (--rate) counts the allocations that a pause kept waiting."};
constexpr Topic kPauses = {"pauses", "Pauses", "How long the world was stopped, by percentile; lower is better."};
constexpr Topic kUtilisation = {"utilisation", "Mutator utilisation",
                                "The share of time that the workload got in the worst window of each length. Higher "
                                "and further left is better; a line leaves zero at the longest pause."};
constexpr Topic kMemory = {
    "memory", "Memory over time",
    "What the allocator held as the workload went on, where it can tell, and what the process had resident."};
constexpr Topic kCommandMemory = {"command-memory", "Memory during a run",
                                  "What the command and all its processes had resident, in one run of each."};
constexpr Topic kFragmentation = {"fragmentation", "Fragmentation over time",
                                  "Bytes held for each live byte; 1 is perfect. Under a collector this includes the "
                                  "garbage that awaits collection."};
constexpr Topic kHoles = {"holes", "Holes",
                          "The old generation, or a backend's region under free, when its holes were largest. Colour "
                          "is in use, grey is holes, and the strip ends at the last block."};
constexpr Topic kContention = {
    "contention", "Contention",
    "How often a backend touches shared state, which carries over to larger machines, and how often that met another "
    "thread here. Backends that cannot count these are left out."};
constexpr Topic kWaste = {"waste", "Buffer waste", "The unused tails of retired buffers, which grow with the buffer."};

std::optional<Point> SharedOperations(const Series& series) {
  const std::optional<Contention>& counts = series.typical().contention;
  if (!counts || !counts->cas_attempts) return std::nullopt;
  return Point{.y = 1000 * Share(counts->shared_operations(), series.typical().operations)};
}

std::optional<Point> Collisions(const Series& series) {
  const std::optional<Contention>& counts = series.typical().contention;
  if (!counts || !counts->cas_attempts) return std::nullopt;
  const std::uint64_t collisions = counts->cas_failures.value_or(0) + counts->lock_waits;
  return Point{.y = 100 * Share(collisions, *counts->cas_attempts + counts->locks)};
}

std::optional<Point> BufferWaste(const Series& series) {
  const Fragmentation bytes = series.typical().fragmentation.value_or(Fragmentation{});
  if (!bytes.buffer_waste_bytes || !bytes.allocated_bytes) return std::nullopt;
  return Point{.y = 100 * Share(*bytes.buffer_waste_bytes, *bytes.allocated_bytes)};
}

std::vector<Point> Tail(const std::optional<Percentiles>& ns, std::uint64_t unit_ns) {
  if (!ns) return {};
  const std::array<std::optional<std::uint64_t>, 6> values = {ns->p50, ns->p90, ns->p99, ns->p999, ns->p9999, ns->max};
  std::vector<Point> points;
  for (double place = 0; const std::optional<std::uint64_t>& value : values) {
    if (value.value_or(0) > 0) points.push_back({place, Share(*value, unit_ns)});
    ++place;
  }
  return points;
}

std::vector<Point> Zipped(const std::vector<std::uint64_t>& xs, std::uint64_t x_unit,
                          const std::vector<std::uint64_t>& ys, std::uint64_t y_unit) {
  std::vector<Point> points(std::min(xs.size(), ys.size()));
  for (std::size_t at = 0; at < points.size(); ++at) points[at] = {Share(xs[at], x_unit), Share(ys[at], y_unit)};
  return points;
}

std::vector<Point> MinimumUtilisation(const Measurement& measured) {
  if (!measured.utilisation) return {};
  return Zipped(measured.utilisation->window_us, 1000, measured.utilisation->minimum_permille, 10);
}

std::vector<Point> HeldOverTime(const Measurement& measured) {
  if (!measured.memory) return {};
  return Zipped(measured.memory->timeline.allocations, 1'000'000, measured.memory->timeline.held_bytes, kMiB);
}

std::vector<Point> ResidentOverTime(const Measurement& measured) {
  if (!measured.memory) return {};
  return Zipped(measured.memory->timeline.allocations, 1'000'000, measured.memory->timeline.resident_bytes, kMiB);
}

std::vector<Point> ResidentDuringRun(const Measurement& measured) {
  if (!measured.process) return {};
  return Zipped(measured.process->time_us, 1000, measured.process->resident_bytes, kMiB);
}

std::vector<Point> HeldPerLive(const Measurement& measured) {
  const std::vector<Point> held = HeldOverTime(measured);
  std::vector<Point> points;
  for (std::size_t at = 0; at < held.size() && at < measured.memory->timeline.live_bytes.size(); ++at) {
    const double live = Share(measured.memory->timeline.live_bytes[at], kMiB);
    if (live > 0 && held[at].y > 0) points.push_back({held[at].x, held[at].y / live});
  }
  return points;
}

std::vector<Point> HoleMap(const Measurement& measured) {
  if (!measured.memory || !measured.memory->holes || measured.memory->holes->extent_bytes == 0) return {};
  const Holes& holes = *measured.memory->holes;
  std::vector<Point> points(holes.map_permille.size());
  for (std::size_t at = 0; at < points.size(); ++at) {
    points[at] = {Share(holes.extent_bytes, kMiB) * Share(at + 1, points.size()),
                  1 - Share(holes.map_permille[at], 1000)};
  }
  return points;
}

// A line for each contender, in a plot for each case: of its typical repeat, or else the first that has points.
void AddLines(std::vector<Plot>& plots, std::span<const CaseSummary* const> cases, const Plot& empty,
              std::vector<Point> (*points_of)(const Measurement&)) {
  for (const CaseSummary* summary : cases) {
    Plot& plot = plots.emplace_back(empty);
    plot.title = NameOf(*summary);
    for (const Series& series : summary->series) {
      if (!series.complete()) continue;
      std::vector<Point> points = points_of(series.typical());
      for (std::size_t at = 0; points.empty() && at < series.good.size(); ++at) points = points_of(series.good[at]);
      plot.lines.push_back({series.contender, std::move(points)});
    }
  }
}

}  // namespace

std::vector<Plot> DetailPlots(std::span<const CaseSummary> cases, std::span<const Curve> curves) {
  using enum Plot::Shape;
  std::vector<const CaseSummary*> shown;
  for (const std::span<const CaseSummary> part : SplitByWorkload(cases)) shown.push_back(&Busiest(part));
  const Plot::Axis percentile = {
      "percentile", false, {{0, "50"}, {1, "90"}, {2, "99"}, {3, "99.9"}, {4, "99.99"}, {5, "max"}}};
  const Plot::Axis progress = {"million allocations"};
  std::vector<Plot> plots;
  AddLines(plots, shown, {&kLatency, "", kMarkedLines, percentile, {"microseconds", true}},
           [](const Measurement& measured) { return Tail(measured.latency_ns, 1000); });
  AddLines(plots, shown, {&kPauses, "", kMarkedLines, percentile, {"milliseconds", true}},
           [](const Measurement& measured) { return Tail(measured.pause_ns, 1'000'000); });
  AddLines(plots, shown, {&kUtilisation, "", kLines, {"window, ms", true}, {.title = "least share, %", .most = 100}},
           MinimumUtilisation);
  for (const CaseSummary* summary : shown) {
    plots.push_back(PlotBars(*summary, kContention, {"atomics and locks in 1000 ops"}, SharedOperations));
    if (summary->test.job.threads == 1) continue;
    plots.push_back(PlotBars(*summary, kContention, {"% that met another thread"}, Collisions));
  }
  for (const Curve& curve : curves) {
    if (curve.axis().name != "TLABSize") continue;
    plots.push_back(PlotAlong(curve, kWaste, {"% of the bytes allocated"}, BufferWaste));
  }
  AddLines(plots, shown, {&kMemory, "", kLines, progress, {"held by the allocator, MiB"}}, HeldOverTime);
  AddLines(plots, shown, {&kMemory, "", kLines, progress, {"resident in the process, MiB"}}, ResidentOverTime);
  AddLines(plots, shown, {&kCommandMemory, "", kLines, {"ms since its start"}, {"resident, MiB"}}, ResidentDuringRun);
  AddLines(plots, shown, {&kFragmentation, "", kLines, progress, {"held over live", true}}, HeldPerLive);
  AddLines(plots, shown, {&kHoles, "", kStrips, {"MiB from the start of the space"}, {}}, HoleMap);
  return plots;
}

}  // namespace heaphammer
