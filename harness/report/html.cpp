#include <fmt/core.h>

#include <set>

#include "harness/report/report.h"
#include "harness/report/user_text.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// A browser takes seconds to lay out more.
constexpr std::size_t kMostTableRows = 5000;
constexpr std::size_t kMostFailures = 200;

constexpr std::string_view kPageStart = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>heaphammer report</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1f24; background: #fff; max-width: 82rem; margin: 1.5rem auto 4rem;
       padding: 0 1.25rem; overflow-wrap: anywhere; }
p, ul, dl { max-width: 64rem; }
p:has(+ ul) { margin-bottom: 0; font-weight: 600; }
ul { margin-top: 0.2em; padding-left: 1.2em; }
h1 { margin: 0 0 0.6em; font-size: 0.8em; font-weight: 600; letter-spacing: 0.08em; text-transform: uppercase; color: #5c6570; }
h2 { margin: 2em 0 0.3em; border-bottom: 1px solid #ddd; }
h2.part { background: #eee; padding: 0.3em 0.5em; font-size: 1.2em; }
.ranking { max-width: 66rem; margin: 0 -0.5rem; }
.ranking svg { min-width: 44rem; }
.answer { margin: 1.2em 0 2em; padding: 0.1em 0 0.1em 1em; border-left: 4px solid #2f8fd8; }
.answer p { margin: 0.3em 0; font-size: 1.05em; }
.answer p:first-child { font-weight: 600; }
.guide { color: #5c6570; margin-top: 0; }
nav, .legend { display: flex; flex-wrap: wrap; gap: 0.2em 1.2em; }
nav { margin-top: 2em; }
a { color: #0060a0; }
.legend { margin-top: 2.5em; padding: 0.5em 0; font-size: 0.9em; background: #fff; border-bottom: 1px solid #eceef1; }
.legend svg { margin-right: 0.4em; vertical-align: -1px; }
@media (min-width: 50rem) { .legend { position: sticky; top: 0; } h2 { scroll-margin-top: 5rem; } }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)); gap: 1.5rem 0.8rem; }
figure { margin: 0; max-width: 36rem; break-inside: avoid; }
figure svg { display: block; width: 100%; }
.scroll, pre { overflow-x: auto; }
table { border-collapse: collapse; font-size: 0.9em; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: 0.2em 0.6em; text-align: left; white-space: nowrap; border-bottom: 1px solid #ddd; }
th[scope=rowgroup] { padding-top: 1.4em; font-size: 1.1em; border: 0; white-space: normal; }
th[scope=col] { font-weight: 400; color: #555; }
.number { text-align: right; }
.remark { white-space: normal; min-width: 14em; font-style: italic; }
.remark:empty { min-width: 0; padding: 0; }
dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 0.2em 1em; }
dt { font-weight: 600; }
dd { margin: 0; }
</style>
<h1>heaphammer report</h1>
)";

std::string Element(std::string_view tag, std::string_view text, std::string_view attributes = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attributes, Escaped(text));
}

std::string Definition(std::string_view term, std::string_view meaning) {
  return Element("dt", term) + Element("dd", meaning) + "\n";
}

std::string LeftOut(std::size_t count, std::string_view noun) {
  if (count == 0) return "";
  return Element("p", fmt::format("Left out here: {}. trials.csv has every trial.", Counted(count, noun)));
}

std::string ParagraphsHtml(std::span<const Paragraph> paragraphs) {
  std::string html;
  for (const Paragraph& paragraph : paragraphs) {
    html += Element("p", paragraph.text) + "\n";
    if (paragraph.points.empty()) continue;
    html += "<ul>\n";
    for (const std::string& point : paragraph.points) html += Element("li", point) + "\n";
    html += "</ul>\n";
  }
  return html;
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

// Then what their columns mean, once for all.
std::string TablesHtml(std::span<const Table> tables, const std::string& between = "") {
  std::string html;
  std::string glossary;
  std::set<std::string> defined;
  std::size_t rows = 0;
  std::size_t left_out = 0;
  for (const Table& table : tables) {
    std::string sections;
    for (const Section& section : table.sections) {
      if (rows >= kMostTableRows) {
        ++left_out;
      } else {
        sections += SectionHtml(table.headings, section);
        rows += section.rows.size();
      }
    }
    if (sections.empty()) continue;
    html += "<div class=scroll tabindex=0><table>\n" + sections + "</table></div>\n";
    for (const Heading& heading : table.headings) {
      const std::string entry = Definition(heading.title, heading.meaning);
      if (!heading.meaning.empty() && defined.insert(entry).second) glossary += entry;
    }
  }
  html += LeftOut(left_out, "case") + between;
  return glossary.empty() ? html : html + "<dl>\n" + glossary + Definition("-", "Not measured") + "</dl>\n";
}

std::string OpeningHtml(const Report& report) {
  std::string html = report.title.empty() ? "" : Element("h2", report.title, " class=part");
  if (report.chart) html += "<figure class='ranking scroll' tabindex=0>" + RankingSvg(*report.chart) + "</figure>\n";
  html += "<div class=answer>\n";
  for (const std::string& line : report.answer) html += Element("p", line) + "\n";
  html += "</div>\n";
  if (report.replays) html += ParagraphsHtml({&*report.replays, 1});
  return html + ParagraphsHtml(report.caveats);
}

std::string LegendHtml(std::span<const LegendEntry> legend) {
  if (legend.empty()) return "";
  std::string html = "<div class=legend>\n";
  for (const auto& [label, svg] : legend) html += "<span>" + svg + Escaped(label) + "</span>\n";
  return html + "</div>\n";
}

std::string FailuresHtml(std::span<const Failure> failures) {
  if (failures.empty()) return "<p>None.</p>\n";
  const std::span shown = failures.first(std::min(failures.size(), kMostFailures));
  std::string html = "<ul>\n";
  for (const auto& [text, log] : shown) {
    html += "<li>" + Escaped(text);
    if (!log.empty()) html += "<details><summary>What it printed</summary>" + Element("pre", log) + "</details>";
    html += "</li>\n";
  }
  return html + "</ul>\n" + LeftOut(failures.size() - shown.size(), "failure");
}

std::string PartHtml(const Report& report, std::size_t part) {
  std::string contents;
  std::string body;
  const auto begin = [&](std::string_view key, std::string_view title) {
    contents += Element("a", title, fmt::format(" href=#{}-{}", key, part));
    body += Element("h2", title, fmt::format(" id={}-{}", key, part)) + "\n";
  };
  const std::string findings =
      TablesHtml(report.overview) + ParagraphsHtml(report.background) + ParagraphsHtml(report.findings);
  if (!findings.empty()) begin("findings", "Findings");
  // The legend stays in sight as far as this element goes.
  body += findings + "<section>\n" + LegendHtml(report.legend);
  for (auto plot = report.plots.begin(); plot != report.plots.end();) {
    const Topic* const topic = plot->topic;
    begin(topic->key, topic->title);
    body += Element("p", topic->guide, " class=guide") + "\n<div class=figures>\n";
    for (; plot != report.plots.end() && plot->topic == topic; ++plot) body += "<figure>" + plot->svg + "</figure>\n";
    body += "</div>\n";
    if (report.plots_left_out.contains(topic)) body += LeftOut(report.plots_left_out.at(topic), "figure");
  }
  body += "</section>\n";
  begin("failures", "Failed trials");
  body += FailuresHtml(report.failures);
  begin("results", "Results");
  body += TablesHtml(report.tables, report.options ? ParagraphsHtml({&*report.options, 1}) : "");
  for (const Table& table : report.details) body += TablesHtml({&table, 1});
  begin("conditions", "Conditions");
  body += "<dl>\n";
  for (const auto& [name, value] : report.conditions) body += Definition(name, value);
  return fmt::format("{}<nav>{}</nav>\n{}</dl>\n", OpeningHtml(report), contents, body);
}

}  // namespace

std::string RenderHtml(std::span<const Report> reports) {
  std::string html(kPageStart);
  if (reports.size() > 1) html += Element("p", kWhyParts);
  for (std::size_t part = 0; part < reports.size(); ++part) html += PartHtml(reports[part], part + 1);
  return html + "</html>\n";
}

bool IsOurPage(std::string_view html) {
  return html.find("<title>heaphammer report</title>") != std::string_view::npos;
}

}  // namespace heaphammer
