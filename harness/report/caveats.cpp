#include "harness/report/caveats.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "harness/report/axes.h"
#include "harness/report/remarks.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// Huge pages serve a case unequally when they hold this share of one contender's peak, and this many times less of
// another's.
constexpr double kHugeShareThatMatters = 0.25;
constexpr double kUnequalHugeShareRatio = 4;

// A point for each contender with trials of one kind, and the first of them as an example.
Paragraph TrialsThatAre(bool (*kind)(const Trial&), std::string heading, std::span<const CaseSummary> cases) {
  struct Found {
    std::size_t count = 0;
    std::string first{};
  };
  std::map<std::string, Found> by_label;
  for (const CaseSummary& summary : cases) {
    for (const Series& series : summary.series) {
      for (const Trial& trial : series.others) {
        if (!kind(trial)) continue;
        Found& found = by_label[LabelOf(series.contender)];
        if (found.count++ > 0) continue;
        found.first = fmt::format("On {}, {}: {}", NameOf(summary), NameOf(trial.status), trial.detail);
      }
    }
  }
  Paragraph paragraph = {std::move(heading)};
  for (const auto& [label, found] : by_label) {
    paragraph.points.push_back(fmt::format("{}: {}. {}", label, Counted(found.count, "trial"), found.first));
  }
  return paragraph;
}

std::optional<double> HugeShare(const Series& series) {
  if (series.good.empty() || !series.typical().huge_page_bytes) return std::nullopt;
  return Share(*series.typical().huge_page_bytes, series.typical().peak_rss_bytes);
}

std::optional<std::string> UnequalHugePages(std::span<const CaseSummary> timed) {
  std::set<std::string> with_few;
  std::size_t unequal_cases = 0;
  for (const CaseSummary& summary : timed) {
    double most = 0;
    for (const Series& series : summary.series) most = std::max(most, HugeShare(series).value_or(0));
    bool unequal = false;
    for (const Series& series : summary.series) {
      if (most < kHugeShareThatMatters || HugeShare(series).value_or(most) * kUnequalHugeShareRatio > most) continue;
      with_few.insert(LabelOf(series.contender));
      unequal = true;
    }
    if (unequal) ++unequal_cases;
  }
  if (with_few.empty()) return std::nullopt;
  return fmt::format("Unequal huge pages in {}, which can move speed and memory: {} ended with far fewer.",
                     Counted(unequal_cases, "case"), Listed(std::vector(with_few.begin(), with_few.end())));
}

Paragraph WhatCouldMislead(std::span<const CaseSummary> timed) {
  std::map<const Remark*, std::size_t> remarked_rows;
  std::size_t oversubscribed_cases = 0;
  for (const CaseSummary& summary : timed) {
    if (CoresIfOversubscribed(summary)) ++oversubscribed_cases;
    for (const Series& series : summary.series) {
      for (const Remark* remark : RemarksAbout(series, summary)) ++remarked_rows[remark];
    }
  }
  Paragraph paragraph = {"Read with care:"};
  for (const auto& [remark, rows] : remarked_rows) {
    paragraph.points.push_back(
        fmt::format("\"{}\" on {}: {}.", remark->label, Counted(rows, "row"), remark->explanation));
  }
  if (std::optional<std::string> unequal = UnequalHugePages(timed)) paragraph.points.push_back(std::move(*unequal));
  if (oversubscribed_cases > 0) {
    paragraph.points.push_back(
        fmt::format("More threads than cores in {}: they take turns, so contention is not a larger machine's.",
                    Counted(oversubscribed_cases, "case")));
  }
  return paragraph;
}

Paragraph CleanUnderSanitizers(std::span<const CaseSummary> sanitized) {
  std::map<Flavour, std::size_t> good;
  for (const CaseSummary& summary : sanitized) {
    for (const Series& series : summary.series)
      good[summary.test.flavour] += series.good.size() + series.set_aside.size();
  }
  Paragraph paragraph = {"Under sanitizers:"};
  for (const auto& [flavour, count] : good) {
    paragraph.points.push_back(fmt::format("{} ran clean under {}.", Counted(count, "trial"), SanitizerName(flavour)));
  }
  return paragraph;
}

}  // namespace

std::vector<Paragraph> CaveatsAbout(std::span<const CaseSummary> cases) {
  const std::span<const CaseSummary> timed = Unsanitized(cases);
  std::vector<Paragraph> caveats = {
      TrialsThatAre([](const Trial& trial) { return trial.failed(); }, "Failed:", cases),
      TrialsThatAre([](const Trial& trial) { return trial.status == TrialStatus::kMachineFault; },
                    "Stopped by the machine, and not held against the allocator:", cases),
      TrialsThatAre([](const Trial& trial) { return trial.status == TrialStatus::kUnsupported; }, "Not run:", cases),
      CleanUnderSanitizers(cases.subspan(timed.size())), WhatCouldMislead(timed)};
  std::erase_if(caveats, [](const Paragraph& paragraph) { return paragraph.points.empty(); });
  return caveats;
}

}  // namespace heaphammer
