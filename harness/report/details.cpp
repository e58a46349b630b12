#include "harness/report/details.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/report/detail_rows.h"
#include "harness/report/table.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

constexpr std::size_t kMostCausesShown = 8;

Table FillDetailTable(const DetailTable& detail, std::span<const CaseSummary> cases) {
  Table table = {{{"backend", "A built-in backend, a baseline or your file", false},
                  {"reclaim", "How memory comes back, and any variant", false}},
                 {}};
  table.headings.insert(table.headings.end(), detail.headings.begin(), detail.headings.end());
  for (const CaseSummary& summary : cases) {
    if (!(summary.test.measures.*detail.asked) || summary.test.command) continue;
    Section section = {fmt::format("{}: {}", detail.title, TitleOf(summary))};
    for (const Series& series : summary.series) {
      if (series.good.empty()) continue;
      std::vector<std::string> names = {series.contender.backend, ModeOf(series.contender)};
      for (Row& row : detail.rows(series, summary.test)) {
        row.cells.insert(row.cells.begin(), names.begin(), names.end());
        section.rows.push_back(std::move(row));
        names = {"", ""};
      }
    }
    if (!section.rows.empty()) table.sections.push_back(std::move(section));
  }
  return table;
}

}  // namespace

std::vector<Table> MakeDetailTables(std::span<const CaseSummary> cases) {
  std::vector<Table> tables;
  for (const auto topic : {LatencyTables, ContentionTables, MemoryTables}) {
    for (const DetailTable& detail : topic()) {
      if (Table table = FillDetailTable(detail, cases); !table.sections.empty()) tables.push_back(std::move(table));
    }
  }
  return tables;
}

std::optional<Paragraph> ExplainFullCollections(std::span<const CaseSummary> cases) {
  std::vector<std::string> points;
  for (const CaseSummary& summary : cases) {
    for (const Series& series : summary.series) {
      if (series.good.empty() || !series.typical().frequent_full_cause) continue;
      points.push_back(fmt::format("{} on {}: {}", LabelOf(series.contender), TitleOf(summary),
                                   *series.typical().frequent_full_cause));
    }
  }
  if (points.empty()) return std::nullopt;
  if (const std::size_t all = points.size(); all > kMostCausesShown) {
    points.resize(kMostCausesShown);
    points.push_back(fmt::format("And {} more; each trial has its frequent_full_cause.", all - kMostCausesShown));
  }
  return Paragraph{"Why full collections came often:", points};
}

}  // namespace heaphammer
