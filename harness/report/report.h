// What a sweep found, in words and cells that are then written as text or as a page.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/measure/trial.h"
#include "harness/measure/trial_runner.h"
#include "harness/report/plot.h"

namespace heaphammer {

// Trials whose timings may be compared: their machines and builds are alike.
struct Results {
  std::vector<Trial> trials{};  // Not empty, in a report.
  std::vector<Trial> probes{};  // Those that looked for the smallest heap.
  Conditions conditions{};
  std::vector<std::string> notes{};
};

struct Heading {
  std::string_view title;
  std::string_view meaning;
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
};

struct Paragraph {
  std::string text;
  std::vector<std::string> points{};
};

struct Failure {
  std::string text;
  std::string log;
};

struct Report {
  std::string title{};  // If it is one of several.
  Table table;
  std::vector<Table> details{};
  std::vector<Paragraph> answer;
  std::vector<Plot> plots{};  // Those of a topic are together.
  std::map<const Topic*, std::size_t> plots_left_out{};
  std::vector<Failure> failures;
  Conditions conditions;
};

inline constexpr std::string_view kWhyParts =
    "These trials come from unlike machines or builds. Each part is reported alone: no timing is pooled or compared "
    "across parts.";

// One for each of `all`.
std::vector<Report> MakeReports(std::span<const Results> all);

// The table, then the answer, which is thus what stays on the screen.
std::string RenderText(const Report& report);

std::string RenderAnswers(std::span<const Report> reports);

// One page that needs no other file. The plots have been drawn.
std::string RenderHtml(std::span<const Report> reports);

// Whether RenderHtml made this page, in any release.
bool IsOurPage(std::string_view html);

}  // namespace heaphammer
