#include "harness/report/overview.h"

#include <algorithm>

#include "harness/report/axes.h"
#include "harness/report/user_text.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// Its heading, then a cell for each case.
using OverviewColumn = std::vector<std::string>;

std::string WithMargin(const std::string& figure, const Estimate& estimate) {
  return estimate.bounded() ? figure + " ±" + Margin(estimate) : figure;
}

// A contender's own speed stands where there is no reference to divide it by.
std::string OverviewCell(const CaseSummary& summary, const Contender& contender, const Contender& reference) {
  const auto ours = std::ranges::find(summary.series, contender, &Series::contender);
  if (ours == summary.series.end()) return "-";
  if (!ours->complete()) {
    const auto failed = std::ranges::find_if(ours->others, &Trial::failed);
    return std::string(NameOf((failed != ours->others.end() ? *failed : ours->others.front()).status));
  }
  const Series* theirs = summary.Completed(reference);
  if (contender == reference || theirs == nullptr)
    return WithMargin(SpeedOf(ours->throughput(), summary.test), ours->speed);
  const Estimate ratio = PairedRatio(*ours, *theirs);
  return WithMargin(MarkedMultiple(ratio), ratio);
}

// With the gap before it.
std::size_t WidthOf(const OverviewColumn& column) {
  std::size_t widest = 0;
  for (const std::string& cell : column) widest = std::max(widest, Columns(cell));
  return widest + 2;
}

}  // namespace

std::vector<Table> MakeOverview(std::span<const CaseSummary> cases) {
  if (cases.empty()) return {};
  std::vector<Contender> contenders = ContendersIn(cases);
  const Contender reference = ReferenceAmong(contenders);
  std::erase(contenders, reference);
  contenders.insert(contenders.begin(), reference);

  OverviewColumn names = {"case"};
  Section bare = {contenders.size() == 1 ? "Speed by case" : "Speed by case, as multiples of " + LabelOf(reference)};
  for (const CaseSummary& summary : cases) bare.rows.push_back({{names.emplace_back(NameOf(summary))}});
  std::vector<Table> tables;
  std::size_t width = 0;
  for (const Contender& contender : contenders) {
    OverviewColumn column = {LabelOf(contender)};
    for (const CaseSummary& summary : cases) column.push_back(OverviewCell(summary, contender, reference));
    const bool marked = std::ranges::any_of(column, [](const std::string& cell) { return cell.starts_with('~'); });
    if (tables.empty() || width + WidthOf(column) > kScreenColumns) {
      tables.push_back({{{names.front(), "", false}}, {bare}});
      width = WidthOf(names);
    }
    width += WidthOf(column);
    if (marked) tables.back().sections.front().title = bare.title + "; ~ marks the indistinguishable";
    tables.back().headings.push_back({column.front(), ""});
    for (std::size_t at = 0; at < cases.size(); ++at)
      tables.back().sections.front().rows[at].cells.push_back(column[at + 1]);
  }
  return tables;
}

}  // namespace heaphammer
