#include "harness/report/gnuplot.h"

#include <fmt/format.h>

#include <cctype>
#include <set>

#include "harness/report/plot_script.h"
#include "harness/report/wording.h"
#include "harness/support/process.h"

namespace heaphammer {
namespace {

constexpr std::size_t kLongestStem = 60;
constexpr std::string_view kSignature = "<svg class=\"heaphammer\" role=\"img\"";

// "scaling-churn.svg", or "scaling-churn-2.svg" if that is taken.
std::string FileNameFor(const Plot& plot, std::set<std::string>& taken) {
  std::string stem = fmt::format("{}-", plot.topic->key);
  for (const unsigned char letter : plot.title.substr(0, kLongestStem)) {
    if (std::isalnum(letter) != 0) {
      stem += static_cast<char>(std::tolower(letter));
    } else if (stem.back() != '-') {
      stem += '-';
    }
  }
  if (stem.back() == '-') stem.pop_back();
  std::string name = stem + ".svg";
  for (int copy = 2; !taken.insert(name).second; ++copy) name = fmt::format("{}-{}.svg", stem, copy);
  return name;
}

// What lies between gnuplot's own description and the end of the picture, under a root element of ours.
std::string Reframed(std::string_view svg, const Plot& plot) {
  const std::size_t box = svg.find("viewBox=");
  constexpr std::string_view kPreamble = "</desc>";
  return fmt::format(
      "{} {} xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\">\n"
      "<title>{}: {}</title>{}\n",
      kSignature, svg.substr(box, svg.find('\n', box) - box), plot.topic->title, Escaped(plot.title),
      svg.substr(svg.find(kPreamble) + kPreamble.size()));
}

}  // namespace

std::optional<std::string> DrawPlots(std::span<Report> reports) {
  std::vector<Plot*> plots;
  for (Report& report : reports) {
    for (Plot& plot : report.plots) plots.push_back(&plot);
  }
  if (plots.empty()) return std::nullopt;
  const PlotScript script = ScriptFor(plots);
  const ProcessResult drawn = RunProcess({{"gnuplot", "--default-settings", "/dev/stdin"}, {}, script.commands});

  constexpr std::string_view kEnd = "</svg>";
  const std::string pictures = script.WithTextRestored(drawn.output);
  std::set<std::string> names;
  std::size_t begin = 0;
  for (Plot* plot : plots) {
    const std::size_t end = pictures.find(kEnd, begin);
    if (!drawn.ok() || end == std::string::npos) {
      for (Report& report : reports) report.plots.clear();
      return fmt::format("There are no figures: they need gnuplot 5.4 or later (gnuplot-nox in Debian). {}",
                         drawn.errors);
    }
    plot->file = FileNameFor(*plot, names);
    plot->svg = Reframed(std::string_view(pictures).substr(begin, end + kEnd.size() - begin), *plot);
    begin = end + kEnd.size();
  }
  return std::nullopt;
}

bool IsOurFigure(std::string_view svg) { return svg.starts_with(kSignature); }

}  // namespace heaphammer
