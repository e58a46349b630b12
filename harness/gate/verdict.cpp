#include "harness/gate/verdict.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/report/axes.h"
#include "harness/report/table.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

using enum SequentialTest::Decision;
using Cells = std::vector<std::string>;

bool Passed(const Comparison& comparison) { return comparison.test.decision() == kPass; }

bool Regressed(const Comparison& comparison) {
  return comparison.head_failed || comparison.test.decision() == kRegression;
}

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

std::string Change(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

// The least slowdown whose interval would have left out zero.
std::optional<double> SmallestVisible(const Comparison& comparison) {
  const SequentialTest::Reading& reading = comparison.test.reading();
  return reading.low > 0 && !comparison.failure ? std::optional(reading.ratio / reading.low - 1) : std::nullopt;
}

Cells RowOf(const Comparison& comparison) {
  const std::string name = Code(NameOf(comparison.summary), true);
  const std::string pairs = std::to_string(comparison.test.pairs());
  if (comparison.failure) return {name, comparison.head_failed ? "head failed" : "base failed", "", "", "", pairs, ""};
  if (comparison.test.pairs() == 0) return {name, "not reached", "", "", "", pairs, ""};
  const auto [ratio, low, high] = comparison.test.reading();
  const std::optional<double> visible = SmallestVisible(comparison);
  return {name,
          Passed(comparison) ? "pass" : (Regressed(comparison) ? "REGRESSION" : "undecided"),
          Change(ratio),
          visible ? Change(low) + " to " + Change(high) : "",
          visible ? Percent(*visible) : "",
          pairs,
          Mebibytes(comparison.base_peak_bytes) + ", " + Mebibytes(comparison.head_peak_bytes)};
}

std::string MarkdownTable(const std::vector<Comparison>& comparisons) {
  std::vector<Cells> rows = {
      {"Case", "Verdict", "Head's time", "Interval", "Could see", "Pairs", "Peak MiB: base, head"}};
  std::ranges::transform(comparisons, std::back_inserter(rows), RowOf);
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

std::string Conclusion(const GateResult& result) {
  const std::string sides =
      fmt::format("Head is {}, and base is {}.", Code(LabelOf(result.head)), Code(LabelOf(result.base)));
  const std::string limit = fmt::format("{:g}%", 100 * result.allowance);
  const std::vector<Comparison>& all = result.comparisons;
  const ExitStatus status = StatusOf(result);
  if (status == ExitStatus::kFine) {
    return fmt::format("## Gate: pass\n\n{} In no case is head more than {} slower.", sides, limit);
  }
  if (status == ExitStatus::kFinding) {
    const Comparison& worst = *std::ranges::find_if(all, Regressed);
    return fmt::format("## Gate: regression\n\n{} Head {} on {}.", sides,
                       worst.head_failed ? "fails" : fmt::format("is more than {} slower", limit),
                       Code(NameOf(worst.summary)));
  }
  return fmt::format("## Gate: inconclusive\n\n{} {}", sides,
                     std::ranges::any_of(all, &Comparison::open)
                         ? fmt::format("The time ran out before a slowdown of {} was shown or ruled out. Raise "
                                       "`--budget`, or quieten the machine.",
                                       limit)
                         : "Base cannot run every case, so there is nothing to compare with.");
}

}  // namespace

ExitStatus StatusOf(const GateResult& result) {
  if (std::ranges::any_of(result.comparisons, Regressed)) return ExitStatus::kFinding;
  return std::ranges::all_of(result.comparisons, Passed) ? ExitStatus::kFine : ExitStatus::kInconclusive;
}

std::string RenderMarkdown(const GateResult& result) {
  std::string text = Conclusion(result);
  if (std::ranges::all_of(result.comparisons, [](const Comparison& one) { return SmallestVisible(one).has_value(); })) {
    const double visible = *SmallestVisible(std::ranges::max(result.comparisons, {}, SmallestVisible));
    text += fmt::format("\nThe smallest change that it could have seen in every case is {}.", Percent(visible));
  }
  text += "\n\n" + MarkdownTable(result.comparisons);
  text += fmt::format("\nIt took {:.1f} s on {}. The intervals allow for {} and for stopping early. The cases:\n\n",
                      result.seconds, Code(result.machine), Counted(result.comparisons.size(), "comparison"));
  for (const Comparison& comparison : result.comparisons) {
    text += "- " + Code(TitleOf(comparison.summary));
    if (const std::optional<Trial>& failure = comparison.failure) {
      text += fmt::format(": {}, {}", NameOf(failure->status), Code(failure->detail));
    }
    text += "\n";
  }
  return text;
}

}  // namespace heaphammer
