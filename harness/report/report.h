// What a sweep found, in words and cells that are then written as text or as a page.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/measure/trial.h"
#include "harness/measure/trial_runner.h"

namespace heaphammer {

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

struct Report {
  Table table;
  std::vector<Paragraph> answer;
  Conditions conditions;
};

Report MakeReport(std::span<const Trial> trials, const Conditions& conditions);

// The table, then the answer, which is thus what stays on the screen.
std::string RenderText(const Report& report);

// One page that needs no other file.
std::string RenderHtml(const Report& report);

}  // namespace heaphammer
