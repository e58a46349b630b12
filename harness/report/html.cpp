#include <fmt/core.h>

#include "harness/report/report.h"

namespace heaphammer {
namespace {

constexpr std::string_view kPageStart = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>heaphammer report</title>
<style>
:root { color-scheme: light dark; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
p, ul, dl { max-width: 52rem; }
h1 + p { font-size: 1.2em; font-weight: 600; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 0.9em; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2em 0.6em; text-align: left; white-space: nowrap; border-bottom: 1px solid #8884; }
th[scope=rowgroup] { padding-top: 1.4em; font-size: 1.1em; border: 0; }
th[scope=col] { font-weight: 400; opacity: 0.7; }
.number { text-align: right; }
.remark { white-space: normal; min-width: 8em; font-style: italic; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0.2em 1em; }
dt { font-weight: 600; }
dd { margin: 0; overflow-wrap: anywhere; }
</style>
<h1>heaphammer report</h1>
)";

// For the content of an element, which is the only place where the page puts text.
std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : text) escaped += letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : std::string(1, letter);
  return escaped;
}

std::string Element(std::string_view tag, std::string_view text, std::string_view attributes = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attributes, Escaped(text));
}

std::string SectionHtml(const std::vector<Heading>& headings, const Section& section) {
  const auto alignment = [](const Heading& heading) { return heading.is_number ? " class=number" : ""; };
  const std::size_t columns = headings.size() + 1;
  std::string html = "<tbody>\n<tr>" + Element("th", section.title, fmt::format(" scope=rowgroup colspan={}", columns));
  html += "\n<tr>";
  for (const Heading& heading : headings)
    html += Element("th", heading.title, fmt::format(" scope=col{}", alignment(heading)));
  for (const Row& row : section.rows) {
    html += "\n<tr>";
    for (std::size_t at = 0; at < row.cells.size(); ++at) html += Element("td", row.cells[at], alignment(headings[at]));
    html += Element("td", row.remark, fmt::format(" class=remark colspan={}", columns - row.cells.size()));
  }
  return html + "\n</tbody>\n";
}

std::string Definition(std::string_view term, std::string_view meaning) {
  return Element("dt", term) + Element("dd", meaning) + "\n";
}

}  // namespace

std::string RenderHtml(const Report& report) {
  std::string html(kPageStart);
  for (const Paragraph& paragraph : report.answer) {
    html += Element("p", paragraph.text) + "\n";
    if (paragraph.points.empty()) continue;
    html += "<ul>\n";
    for (const std::string& point : paragraph.points) html += Element("li", point) + "\n";
    html += "</ul>\n";
  }
  html += "<h2>Results</h2>\n<div class=scroll><table>\n";
  for (const Section& section : report.table.sections) html += SectionHtml(report.table.headings, section);
  html += "</table></div>\n<h2>Columns</h2>\n<dl>\n";
  for (const Heading& heading : report.table.headings) html += Definition(heading.title, heading.meaning);
  html += Definition("-", "Not measured");
  html += "</dl>\n<h2>Conditions</h2>\n<dl>\n";
  for (const auto& [name, value] : report.conditions) html += Definition(name, value);
  return html + "</dl>\n</html>\n";
}

}  // namespace heaphammer
