#include "harness/report/drawing.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "harness/report/plot_script.h"
#include "harness/report/svg.h"
#include "harness/report/wording.h"
#include "harness/support/process.h"

namespace heaphammer {
namespace {

constexpr std::size_t kLongestStem = 60;
constexpr std::size_t kLegendRowPx = 20;
constexpr std::size_t kLongestLabelInHalfARow = 22;
constexpr std::size_t kLongestLabelInARow = 46;

using Files = std::map<std::string, std::string>;

// As "scaling-churn.svg", or "scaling-churn-2.svg" if that is taken.
void AddFile(Files& files, std::string_view key, std::string_view title, const std::string& svg) {
  std::string stem = fmt::format("{}-", key);
  for (const unsigned char letter : title.substr(0, kLongestStem)) {
    if (std::isalnum(letter) != 0) {
      stem += static_cast<char>(std::tolower(letter));
    } else if (stem.back() != '-') {
      stem += '-';
    }
  }
  if (stem.back() == '-') stem.pop_back();
  std::string name = stem + ".svg";
  for (int copy = 2; !files.try_emplace(name, svg).second; ++copy) name = fmt::format("{}-{}.svg", stem, copy);
}

std::string CaptionedTitle(const Plot& plot) { return fmt::format("{}: {}", plot.topic->title, plot.title); }

std::string WithOwnLegend(const Plot& plot, std::string content, const Pens& pens) {
  const auto is_long = [](const Plot::Line& line) {
    return Columns(LabelOf(line.contender)) > kLongestLabelInHalfARow;
  };
  const std::size_t columns = std::ranges::any_of(plot.lines, is_long) ? 1 : 2;
  const std::size_t rows = (plot.lines.size() + columns - 1) / columns;
  for (std::size_t at = 0; at < plot.lines.size(); ++at) {
    const Contender& contender = plot.lines[at].contender;
    content += fmt::format(
        "<g transform=\"translate({} {})\">{}<text x=\"{}\" y=\"12\" font-family=\"sans-serif\" "
        "font-size=\"13\">{}</text></g>\n",
        40 + at / rows * (kPlotWidthPx / 2 - 20), HeightPx(plot) + at % rows * kLegendRowPx, pens.SwatchOf(contender),
        Pens::kSwatchWidthPx + 8, Escaped(Shortened(LabelOf(contender), kLongestLabelInARow)));
  }
  return FramedSvg(CaptionedTitle(plot), kPlotWidthPx, HeightPx(plot) + rows * kLegendRowPx + 4, content);
}

std::vector<LegendEntry> LegendOf(const Report& report, const Pens& pens) {
  std::vector<LegendEntry> legend;
  std::set<Contender> met;
  for (const Plot& plot : report.plots) {
    for (const Plot::Line& line : plot.lines) {
      if (plot.has_rows() || !met.insert(line.contender).second) continue;
      legend.push_back(
          {LabelOf(line.contender), fmt::format(R"(<svg width="{}" height="{}">{}</svg>)", Pens::kSwatchWidthPx,
                                                Pens::kSwatchHeightPx, pens.SwatchOf(line.contender))});
    }
  }
  return legend;
}

// What lies between gnuplot's own description and the end of each picture.
std::vector<std::string_view> ContentsOf(std::string_view pictures) {
  constexpr std::string_view kPreamble = "</desc>";
  std::vector<std::string_view> contents;
  for (std::size_t begin = 0; (begin = pictures.find(kPreamble, begin)) != std::string_view::npos;) {
    begin += kPreamble.size();
    contents.push_back(pictures.substr(begin, pictures.find("</svg>", begin) - begin));
  }
  return contents;
}

}  // namespace

Files DrawFigures(std::span<Report> reports) {
  Files files;
  std::vector<Plot*> plots;
  Pens pens;
  for (Report& report : reports) {
    if (report.chart) AddFile(files, "ranking", "", RankingSvg(*report.chart));
    for (Plot& plot : report.plots) {
      plots.push_back(&plot);
      for (const Plot::Line& line : plot.lines) pens.Add(line.contender);
    }
  }
  if (plots.empty()) return files;
  const PlotScript script = ScriptFor(plots, pens);
  const ProcessResult drawn = RunProcess({{"gnuplot", "--default-settings", "/dev/stdin"}, {}, script.commands});
  const std::string pictures = script.WithTextRestored(drawn.output);
  const std::vector<std::string_view> contents = ContentsOf(pictures);
  if (!drawn.ok() || contents.size() != plots.size()) {
    for (Report& report : reports) report.plots.clear();
    reports.front().caveats.push_back(
        {"Figures other than the ranking need gnuplot 5.4 or later (gnuplot-nox in Debian). " + drawn.errors});
    return files;
  }
  for (std::size_t at = 0; at < plots.size(); ++at) {
    Plot& plot = *plots[at];
    plot.svg = FramedSvg(CaptionedTitle(plot), kPlotWidthPx, HeightPx(plot), contents[at]);
    AddFile(files, plot.topic->key, plot.title,
            plot.has_rows() ? plot.svg : WithOwnLegend(plot, std::string(contents[at]), pens));
  }
  for (Report& report : reports) report.legend = LegendOf(report, pens);
  return files;
}

bool IsOurFigure(std::string_view svg) { return svg.starts_with(kSvgSignature); }

}  // namespace heaphammer
