#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "harness/report/report.h"

namespace heaphammer {
namespace {

constexpr std::size_t kProseColumns = 110;

std::string Wrapped(const std::string& text, std::string_view lead) {
  std::string wrapped;
  std::string line(lead);
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (line.size() > lead.size() && line.size() + word.size() >= kProseColumns) {
      wrapped += line + "\n";
      line.assign(lead.size(), ' ');
    }
    line.append(line.size() > lead.size() ? " " : "").append(word);
  }
  return wrapped + line + "\n";
}

std::string TableText(const Table& table) {
  Row header;
  for (const Heading& heading : table.headings) header.cells.emplace_back(heading.title);
  std::vector<std::size_t> widths(header.cells.size());
  const auto widen = [&](const Row& row) {
    for (std::size_t at = 0; at < row.cells.size(); ++at) widths[at] = std::max(widths[at], row.cells[at].size());
  };
  widen(header);
  for (const Section& section : table.sections) std::ranges::for_each(section.rows, widen);

  const auto line = [&](const Row& row) {
    std::string text;
    for (std::size_t at = 0; at < row.cells.size(); ++at) {
      text += table.headings[at].is_number ? fmt::format("  {:>{}}", row.cells[at], widths[at])
                                           : fmt::format("  {:<{}}", row.cells[at], widths[at]);
    }
    return fmt::format("{}{}{}\n", text, row.remark.empty() ? "" : "  ", row.remark);
  };
  std::vector<std::string> sections;
  for (const Section& section : table.sections) {
    std::string text = section.title + "\n" + line(header);
    for (const Row& row : section.rows) text += line(row);
    sections.push_back(std::move(text));
  }
  return fmt::to_string(fmt::join(sections, "\n"));
}

std::string AnswerText(const Report& report) {
  std::string text;
  for (const Paragraph& paragraph : report.answer) {
    text += "\n" + Wrapped(paragraph.text, "");
    for (const std::string& point : paragraph.points) text += Wrapped(point, "  - ");
  }
  return text;
}

}  // namespace

std::string RenderText(const Report& report) {
  std::string text = TableText(report.table);
  for (const Table& table : report.details) text += "\n" + TableText(table);
  return text + AnswerText(report);
}

std::string RenderAnswers(std::span<const Report> reports) {
  std::string text = reports.size() > 1 ? Wrapped(std::string(kWhyParts), "") : "";
  for (const Report& report : reports) {
    text += (report.title.empty() ? "" : "\n" + Wrapped(report.title, "== ")) + AnswerText(report);
  }
  return text;
}

}  // namespace heaphammer
