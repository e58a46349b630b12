#include "harness/report/replay_notes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "harness/report/wording.h"
#include "workloads/catalog.h"

namespace heaphammer {
namespace {

// The replays of one trace on one contender, in one case.
struct ReplayCost {
  const Series* series;
  double cpu_seconds;
};

std::vector<ReplayCost> ReplayCostsIn(const CaseSummary& summary) {
  std::vector<ReplayCost> costs;
  for (const Series& series : summary.series) {
    if (!series.good.empty()) costs.push_back({&series, series.typical().cpu_seconds});
  }
  return costs;
}

// The program's time includes that of the malloc that it was recorded on, which need not be among the contenders.
// Taking that to be the costliest of them leaves the least for the program's own work, and so gives the largest gain.
std::string DescribeShareOfProgram(std::span<const ReplayCost> costs, double program_seconds) {
  const auto [cheapest, costliest] = std::ranges::minmax(costs, {}, &ReplayCost::cpu_seconds);
  const auto share = [&](const ReplayCost& cost) {
    return fmt::format("{} on {}", Percent(cost.cpu_seconds / program_seconds), LabelOf(cost.series->contender));
  };
  const std::string opening =
      fmt::format("the program took {} s of processor time while recorded", Rounded(program_seconds));
  if (costliest.cpu_seconds >= program_seconds) {
    return fmt::format("{}, and the replay on {} took {} s, so it cannot tell what the program would gain.", opening,
                       LabelOf(costliest.series->contender), Rounded(costliest.cpu_seconds));
  }
  if (cheapest.series == costliest.series) return fmt::format("{}, and the replay is {}.", opening, share(costliest));
  const double gain = program_seconds / (program_seconds - costliest.cpu_seconds + cheapest.cpu_seconds);
  return fmt::format(
      "{}, and the replay is from {} to {}. That {:.2f}x in the calls is at best {:.2f}x for the program.", opening,
      share(cheapest), share(costliest), costliest.cpu_seconds / cheapest.cpu_seconds, gain);
}

// A replay starts cold, so its time includes the kernel's for each first touch of a page.
std::string DescribeUnlikePages(std::span<const ReplayCost> costs) {
  std::vector<std::string> on_huge_pages;
  bool any_without = false;
  for (const ReplayCost& cost : costs) {
    const std::optional<std::uint64_t> bytes = cost.series->typical().huge_page_bytes;
    if (bytes > 0U) on_huge_pages.push_back(LabelOf(cost.series->contender));
    if (bytes == 0U) any_without = true;
  }
  if (on_huge_pages.empty() || !any_without) return "";
  return fmt::format(" Only {} had huge pages, which changes the cost of page faults.", fmt::join(on_huge_pages, ", "));
}

std::string DescribeReplayed(std::span<const ReplayCost> costs) {
  const std::optional<Recorded>& recorded = costs.front().series->typical().recorded;
  if (!recorded) {
    return "these trials lack the program's own time and its count of processes. They also followed a warm-up, which "
           "raises peaks and hides page faults; run them again.";
  }
  std::string text = recorded->program_cpu_seconds
                         ? DescribeShareOfProgram(costs, *recorded->program_cpu_seconds)
                         : "the trace lacks the program's own time, so the allocator's share of it is not known; "
                           "record it again.";
  if (const std::uint64_t others = recorded->other_processes.value_or(0); others > 0) {
    text += fmt::format(" This is only one of the {} processes that were recorded.", others + 1);
  }
  return text + DescribeUnlikePages(costs);
}

}  // namespace

std::optional<Paragraph> ExplainReplays(std::span<const CaseSummary> cases) {
  Paragraph paragraph = {
      "A replay times the allocator's calls alone, and misses what placement does to the program's own accesses. It "
      "writes every page and runs faster than the program, so its peak can be higher. `heaphammer run -- COMMAND` "
      "measures the program itself."};
  for (const std::span<const CaseSummary> of_workload : SplitByWorkload(Unsanitized(cases))) {
    if (!of_workload.front().test.job.workload.starts_with(kTracePrefix)) continue;
    // Times are compared only within a case: the last of those in which the most contenders ran.
    const CaseSummary& summary = *std::ranges::max_element(
        of_workload.rbegin(), of_workload.rend(), {}, [](const CaseSummary& one) { return ReplayCostsIn(one).size(); });
    const std::vector<ReplayCost> costs = ReplayCostsIn(summary);
    if (costs.empty()) continue;
    std::string name = summary.test.job.workload;
    for (const Coordinate& setting : summary.varied) name += fmt::format(", {} {}", setting.name, setting.text);
    paragraph.points.push_back(fmt::format("{}: {}", name, DescribeReplayed(costs)));
  }
  return paragraph.points.empty() ? std::nullopt : std::optional(paragraph);
}

}  // namespace heaphammer
