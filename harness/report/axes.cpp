#include "harness/report/axes.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "allocators/platform/units.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

using enum Coordinate::Kind;

Coordinate Numbered(Coordinate::Kind kind, const std::string& name, std::uint64_t number) {
  return {kind, name, kind == kThreads ? std::to_string(number) : FormatSize(number), static_cast<double>(number)};
}

std::vector<Coordinate> CoordinatesOf(const Case& test, bool heap_is_chosen) {
  std::vector<Coordinate> all = {Numbered(kThreads, "threads", test.job.threads), Numbered(kWork, "ops", test.job.ops),
                                 Numbered(kWork, "seed", test.job.seed)};
  for (const auto& [name, value] : test.job.parameters) all.push_back(Numbered(kWork, name, value));
  if (test.heap_percent) {
    const double multiple = Share(*test.heap_percent, 100);
    all.push_back({kHeap, "heap multiple", fmt::format("{}x", multiple), multiple});
  } else if (heap_is_chosen) {
    all.push_back(Numbered(kHeap, "heap", test.heap_bytes));
  }
  for (const std::string& flag : test.flags) {
    if (!flag.starts_with("-Xmx")) all.push_back(SplitFlag(flag));
  }
  return all;
}

}  // namespace

Coordinate SplitFlag(const std::string& flag) {
  const bool extended = flag.starts_with("-XX:");
  if (extended && (flag[4] == '+' || flag[4] == '-')) {
    return flag[4] == '+' ? Coordinate{kSwitch, flag.substr(5), "on", 1}
                          : Coordinate{kSwitch, flag.substr(5), "off", 0};
  }
  const std::size_t equals = flag.find('=');
  const bool attached = flag.starts_with("-Xm") && flag.size() > 4;
  if (!attached && (!extended || equals == std::string::npos)) return {kSwitch, flag, "on", 1};
  const std::string name = attached ? flag.substr(1, 3) : flag.substr(4, equals - 4);
  const std::string text = flag.substr(attached ? 4 : equals + 1);
  try {
    return Numbered(kFlag, name, ParseSize(text, name));
  } catch (const std::invalid_argument&) {
    return {kFlag, name, text, 0};  // A path.
  }
}

void FindVaried(std::span<CaseSummary> cases) {
  // The default heap follows the threads, and is then no axis of its own.
  std::map<Job, std::uint64_t> heaps;
  std::set<std::string> heap_is_chosen;
  for (const CaseSummary& summary : cases) {
    const Case& test = summary.test;
    if (heaps.try_emplace(test.job, test.heap_bytes).first->second != test.heap_bytes) {
      heap_is_chosen.insert(test.job.workload);
    }
  }
  std::map<std::string, std::size_t> cases_of;
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> uses;
  for (CaseSummary& summary : cases) {
    const std::string& workload = summary.test.job.workload;
    summary.varied = CoordinatesOf(summary.test, heap_is_chosen.contains(workload));
    ++cases_of[workload];
    for (const Coordinate& at : summary.varied) ++uses[{workload, at.name, at.text}];
  }
  for (CaseSummary& summary : cases) {
    const std::string& workload = summary.test.job.workload;
    std::erase_if(summary.varied,
                  [&](const Coordinate& at) { return uses[{workload, at.name, at.text}] == cases_of[workload]; });
  }
}

std::string NameOf(const CaseSummary& summary, const std::string& left_out) {
  std::string name = summary.test.job.workload;
  if (left_out != "threads" && !summary.test.command) name += " with " + Counted(summary.test.job.threads, "thread");
  for (const Coordinate& at : summary.varied) {
    if (at.kind != kThreads && at.name != left_out) name += fmt::format(", {} {}", at.name, at.text);
  }
  return name;
}

std::vector<Curve> CurvesOf(std::span<const CaseSummary> cases) {
  std::vector<Curve> curves;
  std::map<std::pair<std::string, std::string>, std::size_t> places;
  for (const CaseSummary& summary : cases) {
    for (const Coordinate& at : summary.varied) {
      const auto [place, is_new] = places.try_emplace({at.name, NameOf(summary, at.name)}, curves.size());
      if (is_new) curves.push_back({place->first.second});
      curves[place->second].steps.push_back({&at, &summary});
    }
  }
  std::erase_if(curves, [](const Curve& curve) { return curve.steps.size() < 2; });
  for (Curve& curve : curves) {
    std::ranges::sort(curve.steps, {}, [](const Curve::Step& step) { return step.at->number; });
  }
  return curves;
}

}  // namespace heaphammer
