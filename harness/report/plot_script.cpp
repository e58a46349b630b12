#include "harness/report/plot_script.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/report/user_text.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

using enum Plot::Shape;

constexpr double kRowHeight = 0.7;
constexpr std::size_t kLongestLabel = 30;
constexpr std::size_t kLongestTitle = 56;

class StandIns {
 public:
  std::string Quote(const std::string& text, std::size_t longest) {
    const std::string shown = Shortened(text, longest);
    texts_.push_back(Escaped(shown));
    return fmt::format("'{:Q<{}}'", fmt::format("Q{}Q", texts_.size() - 1), Columns(shown));
  }

  const std::vector<std::string>& texts() const { return texts_; }

 private:
  std::vector<std::string> texts_;
};

class Script {
 public:
  explicit Script(const Pens& pens) : pens_(pens) {}

  void Add(const Plot& plot) {
    const bool rows = plot.has_rows();
    Say("reset; set terminal svg size {},{} dynamic noenhanced font 'sans-serif,13' background 'white' name 'f{}'",
        kPlotWidthPx, HeightPx(plot), ++plots_);
    Say("set output; set tmargin 2.2; set label {} at screen 0.5,1 offset 0,-1 center font 'sans-serif:Bold,13'",
        stand_ins_.Quote(plot.title, kLongestTitle));
    Say("set border 3 lc rgb '#777777'; set tics nomirror out scale 0.6 tc rgb '#333333'; set errorbars 0.8");
    Say("set grid {} lt 1 lc rgb '#e6e6e6'; set style fill solid noborder", rows ? "xtics" : "ytics");
    Say("unset key");
    if (rows) {
      AddRows(plot);
    } else {
      AddLines(plot);
    }
  }

  PlotScript Finish() const { return {text_, stand_ins_.texts()}; }

 private:
  struct Span {
    void Cover(double value) {
      least = std::min(least, value);
      most = std::max(most, value);
    }

    double least = HUGE_VAL;
    double most = 0;
  };

  template <class... Values>
  void Say(fmt::format_string<Values...> format, Values&&... values) {
    text_ += fmt::format(format, std::forward<Values>(values)...) + "\n";
  }

  // A very wide interval runs off the plot, instead of flattening it.
  static Span SpanOfY(const Plot& plot) {
    Span span;
    for (const Plot::Line& line : plot.lines) {
      for (const Plot::Point& point : line.points) {
        if (point.y > 0) span.Cover(point.y);
        if (point.y > 0) span.Cover(std::min(point.high, 1.5 * point.y));
      }
    }
    return span;
  }

  void SetAxis(char name, const Plot::Axis& axis, Span span, double room) {
    if (span.most <= 0) span = {axis.logarithmic ? 1.0 : 0.0, 1};
    Say("set {}label {} offset {}", name, stand_ins_.Quote(axis.title, kLongestTitle), name == 'x' ? "0,0.4" : "0.5,0");
    if (axis.logarithmic) {
      const double pad = axis.ticks.empty() ? 2 : std::pow(span.most / span.least, room);
      // With less than a decade there might be no tick.
      const double most = axis.ticks.empty() ? std::max(span.most * pad, 10 * span.least) : span.most * pad;
      Say("set logscale {0}; unset m{0}tics; set format {0} '%.10g'; set {0}range [{1:e}:{2:e}]", name,
          span.least / pad, most);
    } else if (axis.ticks.empty()) {
      Say("set {}range [0:{:e}]", name, axis.most.value_or(span.most * (1 + room)));
    } else {
      const double pad = std::max(span.most - span.least, 1.0) * room;
      Say("set {}range [{:e}:{:e}]", name, span.least - pad, span.most + pad);
    }
    std::vector<std::string> ticks;
    ticks.reserve(axis.ticks.size());
    for (const auto& [at, label] : axis.ticks) ticks.push_back(fmt::format("{} {:e}", Quote(label), at));
    if (!ticks.empty()) Say("set {}tics ({})", name, fmt::join(ticks, ", "));
  }

  std::string Quote(const std::string& label) { return stand_ins_.Quote(label, kLongestLabel); }

  void AddLines(const Plot& plot) {
    Span x;
    std::vector<std::string> parts;
    for (const Plot::Line& line : plot.lines) {
      Say("$d{} << END", parts.size());
      for (const Plot::Point& point : line.points) {
        x.Cover(point.x);
        Say("{:g} {:g} {:g} {:g}", point.x, point.y, point.low, point.high);
      }
      Say("END");
      const std::string data = fmt::format("$d{}", parts.size());
      const char* style = plot.shape == kLines ? "lines" : (plot.shape == kDots ? "points" : "linespoints");
      parts.push_back(fmt::format("{} with {} {}", data, style, pens_.GnuplotStyleOf(line.contender)));
      if (std::ranges::none_of(line.points, [](const Plot::Point& point) { return point.high > point.low; })) continue;
      // Beneath everything, because gnuplot paints a disc of background at the centre of each bar.
      parts.insert(parts.begin(),
                   fmt::format("{} with yerrorbars lc rgb '{}' ps 0", data, pens_.ColourOf(line.contender)));
    }
    SetAxis('x', plot.x, x, 0.06);
    SetAxis('y', plot.y, SpanOfY(plot), 0.06);
    Say("plot {}", fmt::join(parts, ", "));
  }

  // Each row's data are boxes: left, right, bottom, top.
  void AddRows(const Plot& plot) {
    Span x = plot.shape == kBars ? SpanOfY(plot) : Span{};
    std::vector<std::string> ticks;
    std::vector<std::string> parts;
    for (const Plot::Line& line : plot.lines) {
      const std::size_t row = ticks.size();
      ticks.push_back(fmt::format("{} {}", Quote(LabelOf(line.contender)), row));
      parts.push_back(
          fmt::format("$d{} using 1:3:1:2:3:4 with boxxyerror lc rgb '{}'", row, pens_.ColourOf(line.contender)));
      if (plot.shape == kBars) {
        AddBar(row, line.points.front(), x.most);
      } else {
        AddStrip(row, line.points);
        x.Cover(line.points.back().x);
      }
    }
    // Tiny values must not be stretched to fill the plot.
    if (plot.shape == kBars) x.Cover(1);
    SetAxis('x', plot.x, x, plot.shape == kBars ? 0.22 : 0.02);
    Say("set yrange [{}.6:-0.6]; set ytics scale 0 ({})", plot.lines.size() - 1, fmt::join(ticks, ", "));
    Say("plot {}", fmt::join(parts, ", "));
  }

  static double BottomOf(std::size_t row) { return static_cast<double>(row) + kRowHeight / 2; }

  void AddBar(std::size_t row, const Plot::Point& bar, double edge) {
    const double end = std::min(bar.high, edge);
    Say("$d{} << END\n0 {:g} {} {}\nEND", row, bar.y, BottomOf(row), BottomOf(row) - kRowHeight);
    Say("set label '{}' at {:e},{} offset 0.5,0 font ',12' front",
        bar.y > 0 && bar.y < 0.001 ? "<0.001" : Rounded(bar.y), end, row);
    if (bar.high == bar.low) return;
    Say("set arrow from {0:e},{2} to {1:e},{2} {3} size screen 0.008,90 fixed front", bar.low, end, row,
        bar.high > edge ? "backhead" : "heads");
  }

  void AddStrip(std::size_t row, const std::vector<Plot::Point>& slices) {
    Say("$d{} << END", row);
    for (double left = 0; const Plot::Point& slice : slices) {
      Say("{:g} {:g} {} {:g}", std::exchange(left, slice.x), slice.x, BottomOf(row),
          BottomOf(row) - kRowHeight * slice.y);
    }
    Say("END\nset object rect from 0,{} to {:e},{} back fc rgb '#d4d4d4' fs solid noborder", BottomOf(row),
        slices.back().x, BottomOf(row) - kRowHeight);
  }

  const Pens& pens_;
  StandIns stand_ins_;
  std::string text_;
  int plots_ = 0;
};

}  // namespace

std::size_t HeightPx(const Plot& plot) {
  return plot.has_rows() ? 110 + (plot.shape == kBars ? 30 : 56) * plot.lines.size() : 340;
}

std::string PlotScript::WithTextRestored(std::string_view svg) const {
  std::string restored;
  for (std::size_t at = 0; (at = svg.find(">Q")) != std::string_view::npos;) {
    restored.append(svg.substr(0, at + 1)).append(texts.at(std::strtoul(&svg[at + 2], nullptr, 10)));
    svg.remove_prefix(std::min(svg.find('<', at), svg.size()));
  }
  return restored.append(svg);
}

PlotScript ScriptFor(std::span<Plot* const> plots, const Pens& pens) {
  Script script(pens);
  for (const Plot* plot : plots) script.Add(*plot);
  return script.Finish();
}

}  // namespace heaphammer
