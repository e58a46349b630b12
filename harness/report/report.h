// What a sweep found, in words and cells that are then written as text or as a page.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/measure/trial.h"
#include "harness/measure/trial_runner.h"
#include "harness/report/plot.h"
#include "harness/report/ranking_chart.h"

namespace heaphammer {

// Trials whose timings may be compared: their machines and builds are alike.
struct Results {
  std::vector<Trial> trials{};  // Not empty, in a report.
  std::vector<Trial> probes{};  // Those that looked for the smallest heap.
  Conditions conditions{};
  std::vector<std::string> notes{};
};

struct Heading {
  std::string title;
  std::string meaning;  // Empty if the title says all.
  bool is_number = true;
};

struct Row {
  std::vector<std::string> cells;  // One for each heading, or only the leading words if no trial was good.
  std::string remark{};            // What went wrong, or what would mislead.
};

struct Section {
  std::string title;
  std::vector<Row> rows{};
};

struct Table {
  std::vector<Heading> headings;
  std::vector<Section> sections;
  bool of_commands = false;
};

struct Paragraph {
  std::string text;
  std::vector<std::string> points{};
};

struct Failure {
  std::string text;
  std::string log;
};

struct LegendEntry {
  std::string label;
  std::string svg;
};

struct Report {
  std::string title{};  // If it is one of several.

  // What opens the page, and ends the text.
  std::optional<RankingChart> chart{};
  std::vector<std::string> answer{};  // At most three lines.
  std::optional<Paragraph> replays{};

  std::vector<Paragraph> caveats{};
  std::vector<Table> overview{};
  std::vector<Paragraph> findings{};
  std::vector<Paragraph> background{};  // Left out of brief text.
  std::vector<Table> tables{};
  std::optional<Paragraph> options{};
  std::vector<Table> details{};
  std::vector<Plot> plots{};  // Those of a topic are together.
  std::map<const Topic*, std::size_t> plots_left_out{};
  std::vector<LegendEntry> legend{};
  std::vector<Failure> failures{};
  Conditions conditions{};
  bool has_page = false;
};

inline constexpr std::size_t kScreenColumns = 100;
inline constexpr std::size_t kScreenLines = 40;

inline constexpr std::string_view kWhyParts =
    "These trials come from unlike machines or builds. Each part is reported alone: no timing is pooled or compared "
    "across parts.";

// One for each of `all`.
std::vector<Report> MakeReports(std::span<const Results> all);

// Ends with the ranking and the answer, which are thus what stays on the screen. If the report has a page and would not
// fit a screen, its overview stands in for its tables, unless those are all of commands.
std::string RenderText(const Report& report);

// Brief text, without tables of detail.
std::string RenderAnswers(std::span<const Report> reports);

// One page that needs no other file. DrawFigures comes first.
std::string RenderHtml(std::span<const Report> reports);

// Whether RenderHtml made this page, in any release.
bool IsOurPage(std::string_view html);

}  // namespace heaphammer
