#include "harness/gate/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "harness/report/table.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

using enum Comparison::Verdict;
using Disturbance = Comparison::Disturbance;
using Cells = std::vector<std::string>;

// A code span, in which nothing is markup but the bar that ends a table's cell.
std::string Code(std::string_view text, bool in_table = false) {
  std::string inside;
  for (const char letter : text) {
    if (letter == '|' && in_table) inside += '\\';
    inside += letter == '\n' || letter == '\r' ? ' ' : letter;
  }
  std::string fence = "`";
  while (inside.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", inside);
}

std::string Change(double ratio) {
  // Adding zero turns a rounded -0 into 0.
  return fmt::format("{:+.1f}%", std::round(1000 * (ratio - 1)) / 10 + 0.0);
}

std::string Allowed(double allowance) { return fmt::format("{:g}%", 100 * allowance); }

std::string ChangeWithInterval(const std::optional<RatioInterval>& interval) {
  if (!interval) return "";
  if (std::isinf(interval->high) || interval->low == 0) return Change(interval->ratio);
  const std::string low = Change(interval->low);
  const std::string high = Change(interval->high);
  return low == high ? low : fmt::format("{} ({} to {})", Change(interval->ratio), low, high);
}

Disturbance DisturbanceOf(const Comparison& comparison) {
  return comparison.verdict() == kOpen ? comparison.disturbance() : Disturbance::kNone;
}

const char* WordFor(const Comparison& comparison) {
  switch (comparison.verdict()) {
    case kPass:
      return "pass";
    case kRegression:
      return "REGRESSION";
    case kHeadFailed:
      return "head failed";
    case kBaseFailed:
      return "base failed";
    case kMachineFault:
      return "machine fault";
    case kOpen:
      break;
  }
  if (comparison.pairs() == 0) return "not reached";
  if (comparison.disturbance() == Disturbance::kNone) return "undecided";
  return comparison.disturbance() == Disturbance::kStarved ? "starved" : "no overlap";
}

Cells RowOf(const Comparison& comparison) {
  const std::optional<RatioInterval> peak = comparison.IntervalOf(Quantity::kPeakMemory);
  const auto mebibytes = [](double bytes) { return Mebibytes(static_cast<std::uint64_t>(bytes)); };
  return {Code(comparison.gate_case().name, true),
          WordFor(comparison),
          std::to_string(comparison.pairs()),
          ChangeWithInterval(comparison.IntervalOf(Quantity::kTime)),
          ChangeWithInterval(peak),
          peak ? mebibytes(peak->base_mean) + ", " + mebibytes(peak->head_mean) : "",
          ChangeWithInterval(comparison.IntervalOf(Quantity::kEdenBytes))};
}

std::string MarkdownTable(const std::vector<Comparison>& comparisons) {
  std::vector<Cells> rows = {{"Case", "Verdict", "Pairs", "Time", "Peak memory", "MiB: base, head", "Eden used"}};
  std::ranges::transform(comparisons, std::back_inserter(rows), RowOf);
  if (std::all_of(rows.begin() + 1, rows.end(), [](const Cells& row) { return row.back().empty(); })) {
    for (Cells& row : rows) row.pop_back();
  }
  Cells rule(rows.front().size());
  for (std::size_t column = 0; column < rule.size(); ++column) {
    for (const Cells& row : rows) rule[column].resize(std::max(rule[column].size(), row[column].size()), '-');
    for (Cells& row : rows) row[column].resize(rule[column].size(), ' ');
  }
  rows.insert(rows.begin() + 1, rule);
  std::string table;
  for (const Cells& row : rows) table += fmt::format("| {} |\n", fmt::join(row, " | "));
  return table;
}

std::string WhatRegressed(const Comparison& comparison, const Allowances& allowances) {
  if (comparison.failure()) return "fails";
  const auto exceeded = [&](Quantity quantity) {
    const std::optional<RatioInterval> interval = comparison.IntervalOf(quantity);
    return interval && interval->exceeded();
  };
  if (exceeded(Quantity::kTime)) return fmt::format("is more than {} slower", Allowed(allowances.time));
  return fmt::format("takes over {} more {}", Allowed(allowances.memory),
                     exceeded(Quantity::kPeakMemory) ? "memory" : "of Eden");
}

std::string WhyOpen(const Comparison& comparison) {
  const std::string name = Code(comparison.gate_case().name);
  switch (comparison.disturbance()) {
    case Disturbance::kStarved:
      return fmt::format(
          "Threads were kept waiting for a core in {} of {} of {}, which can hide contention. Stop other work on the "
          "machine, or raise its CPU quota.",
          comparison.starved_pairs(), Counted(comparison.pairs(), "pair"), name);
    case Disturbance::kNoOverlap:
      return fmt::format(
          "Head's threads were seen to run at the same time in only {} of {} of {}, so contention is not judged. That "
          "takes two cores. Give `--threads 1` to gate without it.",
          comparison.undisturbed_pairs(), Counted(comparison.pairs(), "pair"), name);
    case Disturbance::kNone:
      break;
  }
  if (comparison.gate_case().timed && comparison.undisturbed_pairs() < Comparison::kLeastUndisturbedPairs) {
    return fmt::format(
        "The time ran out when {} had {} of the {} undisturbed pairs that a pass needs. Raise `--budget`.", name,
        comparison.undisturbed_pairs(), Comparison::kLeastUndisturbedPairs);
  }
  return fmt::format(
      "The time ran out before a regression on {} was shown or ruled out. Raise `--budget`, or quieten the machine.",
      name);
}

// Gives the cause that more time would not mend, if there is one.
std::string WhyInconclusive(const std::vector<Comparison>& all) {
  if (const auto one = std::ranges::find(all, kBaseFailed, &Comparison::verdict); one != all.end()) {
    return fmt::format("Base cannot run {}, so there is nothing to compare with.", Code(one->gate_case().name));
  }
  if (const auto one = std::ranges::find(all, kMachineFault, &Comparison::verdict); one != all.end()) {
    return fmt::format("The machine could not run {}: {}.", Code(one->gate_case().name), Code(one->failure()->detail));
  }
  return WhyOpen(*std::ranges::max_element(
      all, {}, [](const Comparison& one) { return std::pair(one.verdict() == kOpen, DisturbanceOf(one)); }));
}

bool RoundingHidesGrowth(const Comparison& comparison, const Allowances& allowances) {
  const std::optional<RatioInterval> peak = comparison.IntervalOf(Quantity::kPeakMemory);
  return peak && peak->limit > 1 + allowances.memory;
}

// It claims only what the cases could show.
std::string WhatPassed(const GateResult& result) {
  const std::vector<Comparison>& all = result.comparisons;
  const bool memory_judged =
      !std::ranges::all_of(all, [&](const Comparison& one) { return RoundingHidesGrowth(one, result.allowances); });
  std::string text = fmt::format("In no case is head more than {} slower", Allowed(result.allowances.time));
  text += memory_judged
              ? fmt::format(", and its memory is within {} of base's.", Allowed(result.allowances.memory))
              : fmt::format(". No case holds enough memory to show a growth of {}.", Allowed(result.allowances.memory));
  if (std::ranges::none_of(all, [](const Comparison& one) { return one.gate_case().contended; })) {
    text += " No case has several threads, so contention is not judged.";
  }
  return text;
}

std::string Conclusion(const GateResult& result) {
  const std::string sides =
      fmt::format("Head is {}, and base is {}.", Code(LabelOf(result.head)), Code(LabelOf(result.base)));
  const ExitStatus status = StatusOf(result);
  if (status == ExitStatus::kFine) return fmt::format("## Gate: pass\n\n{}\n{}", sides, WhatPassed(result));
  if (status == ExitStatus::kFinding) {
    const Comparison& worst = *std::ranges::find_if(result.comparisons, &Comparison::regressed);
    return fmt::format("## Gate: regression\n\n{}\nHead {} on {}.", sides, WhatRegressed(worst, result.allowances),
                       Code(worst.gate_case().name));
  }
  return fmt::format("## Gate: inconclusive\n\n{}\n{}", sides, WhyInconclusive(result.comparisons));
}

std::string LineFor(const Comparison& comparison, const GateResult& result) {
  const GateCase& one = comparison.gate_case();
  Cells notes;
  if (const std::optional<Trial>& failure = comparison.failure()) {
    notes.push_back(fmt::format("{}, {}", NameOf(failure->status), Code(failure->detail)));
  }
  if (!one.timed) notes.emplace_back("for memory alone");
  if (const std::uint64_t full = comparison.fewest_full_collections(); full > 0) {
    notes.push_back(fmt::format("at least {} in each trial of base", Counted(full, "full collection")));
  } else if (one.collects_fully && result.base.reclaim == Reclaim::kGc && comparison.pairs() > 0) {
    notes.emplace_back("base did not always make a full collection");
  }
  if (comparison.starved_pairs() > 0) notes.push_back(Counted(comparison.starved_pairs(), "starved pair"));
  return fmt::format("- {}{}{}\n", Code(TitleOf({one.test})), notes.empty() ? "" : ": ", fmt::join(notes, "; "));
}

}  // namespace

ExitStatus StatusOf(const GateResult& result) {
  const std::vector<Comparison>& all = result.comparisons;
  if (std::ranges::any_of(all, &Comparison::regressed)) return ExitStatus::kFinding;
  return std::ranges::count(all, kPass, &Comparison::verdict) == std::ssize(all) ? ExitStatus::kFine
                                                                                 : ExitStatus::kInconclusive;
}

std::string RenderMarkdown(const GateResult& result) {
  std::string text = Conclusion(result) + "\n\n" + MarkdownTable(result.comparisons);
  text += fmt::format("\nIt took {:.1f} s on {}. The intervals allow for {} and for stopping early.\n", result.seconds,
                      Code(result.machine), Counted(result.comparisons.size(), "case"));
  const auto rounded = [&](const Comparison& one) { return RoundingHidesGrowth(one, result.allowances); };
  if (std::ranges::any_of(result.comparisons, rounded)) {
    text += fmt::format("Growth of under {:g} MiB a thread is taken for rounding to huge pages.\n",
                        Comparison::kRoundingBytes / kMiB);
  }
  text += "\n";
  for (const Comparison& comparison : result.comparisons) text += LineFor(comparison, result);
  return text;
}

}  // namespace heaphammer
