#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>
#include <utility>

#include "harness/report/report.h"
#include "harness/report/user_text.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

constexpr std::size_t kMostLabelColumns = 30;
constexpr std::size_t kMostBarColumns = 48;  // Of both bars together.

std::string Wrapped(const std::string& text, std::string_view lead = "") {
  std::string wrapped;
  std::string line(lead);
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (line.size() > lead.size() && Columns(line) + Columns(word) >= kScreenColumns) {
      wrapped += line + "\n";
      line.assign(lead.size(), ' ');
    }
    line.append(line.size() > lead.size() ? " " : "").append(word);
  }
  return wrapped + line + "\n";
}

std::string Padding(std::string_view text, std::size_t columns) {
  return std::string(columns - std::min(columns, Columns(text)), ' ');
}

std::string Padded(const std::string& text, std::size_t columns) { return text + Padding(text, columns); }

std::string TableText(const Table& table) {
  Row header;
  for (const Heading& heading : table.headings) header.cells.emplace_back(heading.title);
  std::vector<std::size_t> widths(header.cells.size());
  const auto widen = [&](const Row& row) {
    for (std::size_t at = 0; at < row.cells.size(); ++at) widths[at] = std::max(widths[at], Columns(row.cells[at]));
  };
  widen(header);
  for (const Section& section : table.sections) std::ranges::for_each(section.rows, widen);

  const auto line = [&](const Row& row) {
    std::string text;
    for (std::size_t at = 0; at < row.cells.size(); ++at) {
      const std::string& cell = row.cells[at];
      text += "  " + (table.headings[at].is_number ? Padding(cell, widths[at]) + cell : Padded(cell, widths[at]));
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

std::string BarText(double share, std::size_t columns, bool ranked) {
  constexpr std::array<std::string_view, 8> kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const auto eighths = static_cast<std::size_t>(std::max(std::lround(share * 8 * static_cast<double>(columns)), 1L));
  std::string bar;
  for (std::size_t whole = 0; whole < eighths / 8; ++whole) bar += ranked ? "█" : "░";
  return bar.append(ranked || bar.empty() ? kEighths[eighths % 8] : "");
}

// One kind of bar: for each entry, the bar and then its figures.
class TextPanel {
 public:
  TextPanel(const RankingChart& chart, RankingChart::Bar RankingChart::Entry::* bar) {
    for (const RankingChart::Entry& entry : chart.entries) {
      const Estimate& ratio = (entry.*bar).ratio;
      const bool has_interval = ratio.bounded() && !entry.is_reference;
      const std::string figures = Multiple(ratio.value()) + (has_interval ? " (" + Interval(ratio) + ")" : "");
      rows_.push_back({ratio.value(), entry.why_unranked.empty(), figures});
      longest_ = std::max(longest_, ratio.value());
      figure_columns_ = std::max(figure_columns_, figures.size());
    }
  }

  // With the gap before them.
  std::size_t figure_columns() const { return figure_columns_ + 1; }

  std::string RowText(std::size_t at, std::size_t bar_columns) const {
    return Padded(BarText(rows_[at].ratio / longest_, bar_columns, rows_[at].ranked), bar_columns) + " " +
           rows_[at].figures;
  }

 private:
  struct PanelRow {
    double ratio;
    bool ranked;
    std::string figures;
  };

  std::vector<PanelRow> rows_;
  double longest_ = 0;
  std::size_t figure_columns_ = 0;
};

std::string RankingText(const RankingChart& chart) {
  std::vector<std::string> labels;
  std::size_t label_columns = 0;
  for (const RankingChart::Entry& entry : chart.entries) {
    labels.push_back(LabelOf(entry.contender) + (entry.why_unranked.empty() ? "" : ", " + entry.why_unranked));
    if (Columns(labels.back()) <= kMostLabelColumns) label_columns = std::max(label_columns, Columns(labels.back()));
  }
  const TextPanel speed(chart, &RankingChart::Entry::speed);
  const TextPanel memory(chart, &RankingChart::Entry::memory);
  const std::size_t taken = 2 + label_columns + 2 + speed.figure_columns() + 2 + memory.figure_columns();
  const std::size_t bars =
      std::clamp<std::size_t>(kScreenColumns - std::min(taken, kScreenColumns), 10, kMostBarColumns);
  const std::size_t speed_bar = bars * 3 / 5;
  const auto line = [&](const std::string& label, const std::string& left, const std::string& right) {
    // A long label has a line of its own, since cutting it could hide how it differs from the next.
    const bool fits = Columns(label) <= label_columns;
    return fmt::format("{}  {}  {}  {}\n", fits ? "" : Wrapped(label, "  "), Padded(fits ? label : "", label_columns),
                       Padded(left, speed_bar + speed.figure_columns()), right);
  };
  std::string text = line("", "Speed, more is better", "Peak memory, less is better");
  for (std::size_t at = 0; at < labels.size(); ++at) {
    text += line(labels[at], speed.RowText(at, speed_bar), memory.RowText(at, bars - speed_bar));
  }
  for (const std::string& sentence : chart.caption) text += Wrapped(sentence, "  ");
  return text;
}

// Blocks of lines, with an empty line between.
class Blocks {
 public:
  void Add(const std::string& block) { text_ += (text_.empty() ? "" : "\n") + block; }

  void Add(const Paragraph& paragraph) {
    Add(Wrapped(paragraph.text));
    for (const std::string& point : paragraph.points) text_ += Wrapped(point, "  - ");
  }

  void Add(const Table& table) { Add(TableText(table)); }

  template <class T>
  void Add(const std::vector<T>& all) {
    for (const T& one : all) Add(one);
  }

  void AddEnding(const Report& report) {
    Add(report.findings);
    Add(report.caveats);
    if (report.chart) Add(RankingText(*report.chart));
    std::string answer;
    for (const std::string& line : report.answer) answer += Wrapped(line);
    Add(answer);
    if (report.replays) Add(*report.replays);
  }

  std::string Text() const { return Printable(text_); }

 private:
  std::string text_;
};

std::string WholeText(const Report& report) {
  Blocks blocks;
  blocks.Add(report.tables);
  if (report.options) blocks.Add(*report.options);
  blocks.Add(report.details);
  blocks.Add(report.background);
  blocks.AddEnding(report);
  return blocks.Text();
}

void AddOverview(Blocks& blocks, const Report& report) {
  // Whoever times a program came for its seconds and its memory, which the overview lacks.
  blocks.Add(std::ranges::all_of(report.tables, &Table::of_commands) ? report.tables : report.overview);
  if (report.options) blocks.Add(*report.options);
}

}  // namespace

std::string RenderText(const Report& report) {
  std::string whole = WholeText(report);
  if (!report.has_page || std::cmp_less(std::ranges::count(whole, '\n'), kScreenLines)) return whole;
  Blocks blocks;
  AddOverview(blocks, report);
  blocks.Add(report.details);
  blocks.AddEnding(report);
  return blocks.Text();
}

std::string RenderAnswers(std::span<const Report> reports) {
  Blocks blocks;
  if (reports.size() > 1) blocks.Add(Wrapped(std::string(kWhyParts)));
  for (const Report& report : reports) {
    if (!report.title.empty()) blocks.Add(Wrapped(report.title, "== "));
    AddOverview(blocks, report);
    blocks.AddEnding(report);
  }
  return blocks.Text();
}

}  // namespace heaphammer
