#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/report/ranking_chart.h"
#include "harness/report/svg.h"
#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// Lengths are in pixels.
constexpr double kChartWidth = 960;
constexpr double kChartMargin = 8;
constexpr double kLineHeight = 18;
constexpr double kLeastRowHeight = 44;
constexpr double kBarHeight = 20;
constexpr double kValuesWidth = 104;
constexpr double kValuesWithAmountsWidth = 160;
constexpr double kPanelGap = 20;
constexpr double kSpeedShareOfBars = 0.58;
// No font is at hand to measure with. This is generous for 15 px of DejaVu Sans Bold, the widest of the usual ones.
constexpr double kNameLetterWidth = 10.2;
constexpr std::size_t kFewestNameColumns = 11;
constexpr std::size_t kMostNameColumns = 25;
constexpr std::size_t kLongestName = 90;
constexpr std::size_t kTitleColumns = 72;
constexpr std::size_t kCaptionColumns = 124;
constexpr double kLeastTickSpacing = 48;

constexpr std::string_view kTitleStyle = R"(font-size="20" font-weight="600" fill="#1b1f24")";
constexpr std::string_view kStrongStyle = R"(font-size="15" font-weight="600" fill="#1b1f24")";
constexpr std::string_view kPlainStyle = R"(font-size="15" fill="#1b1f24")";
constexpr std::string_view kQuietStyle = R"(font-size="12.5" fill="#5c6570")";
constexpr std::string_view kTickStyle = R"(font-size="12" fill="#5c6570" text-anchor="middle")";

// One column of bars, with their values at its right.
struct Panel {
  double At(double ratio) const { return left + width * std::min(ratio / extent, 1.0); }

  RankingChart::Bar RankingChart::Entry::* bar;
  std::string_view title;
  std::string_view guide;
  std::string_view strong_colour;  // For the fastest.
  std::string_view colour;
  double left;
  double width;
  double extent;
};

// 1, 2 or 5 times a power of ten.
double RoundStepFrom(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

class ChartDrawing {
 public:
  explicit ChartDrawing(const RankingChart& chart) : chart_(chart) {
    for (const RankingChart::Entry& entry : chart.entries) {
      name_columns_ = std::max({name_columns_, Columns(entry.contender.backend), (Columns(NoteOn(entry)) * 3 + 3) / 4});
    }
    name_columns_ = std::min(name_columns_, kMostNameColumns);
    const double left = kChartMargin + kNameLetterWidth * static_cast<double>(name_columns_) + 12;
    const double values = chart.entries.front().speed.amount.empty() ? kValuesWidth : kValuesWithAmountsWidth;
    const double bars = kChartWidth - kChartMargin - left - 2 * values - kPanelGap;
    const double speed = std::round(kSpeedShareOfBars * bars);
    panels_ = {{&RankingChart::Entry::speed, "Speed", "more is better", "#2f8fd8", "#b9d4e8", left, speed,
                chart.Extent(&RankingChart::Entry::speed)},
               {&RankingChart::Entry::memory, "Peak memory", "less is better", "#e8943c", "#f3d6b5",
                left + speed + values + kPanelGap, bars - speed, chart.Extent(&RankingChart::Entry::memory)}};
  }

  std::string Draw() && {
    for (const std::string& line : Pieces(chart_.title, kTitleColumns)) Text(kChartMargin, y_ += 26, kTitleStyle, line);
    y_ += 40;
    for (const Panel& panel : panels_) TextWithAside(panel.left, y_, kStrongStyle, panel.title, panel.guide);
    const double top = y_ += 10;
    for (const RankingChart::Entry& entry : chart_.entries) AddRow(entry);
    for (const Panel& panel : panels_) AddAxis(panel, top);
    y_ += 28;
    for (const std::string& sentence : chart_.caption) {
      for (const std::string& line : Pieces(sentence, kCaptionColumns))
        Text(kChartMargin, y_ += kLineHeight, kQuietStyle, line);
    }
    return FramedSvg(chart_.title, static_cast<std::size_t>(kChartWidth), static_cast<std::size_t>(y_ + 12),
                     fmt::format("<g font-family=\"system-ui, sans-serif\">\n{}{}</g>\n", behind_, front_));
  }

 private:
  static std::string NoteOn(const RankingChart::Entry& entry) {
    return ModeOf(entry.contender) + (entry.why_unranked.empty() ? "" : "; only " + entry.why_unranked);
  }

  void Text(double x, double y, std::string_view style, std::string_view text) { TextWithAside(x, y, style, text, ""); }

  void TextWithAside(double x, double y, std::string_view style, std::string_view text, std::string_view aside) {
    front_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{})", x, y, style, Escaped(text));
    if (!aside.empty())
      front_ += fmt::format(R"(<tspan dx="8" font-weight="400" {}>{}</tspan>)", kQuietStyle, Escaped(aside));
    front_ += "</text>\n";
  }

  static std::string Stroke(std::string_view path, std::string_view colour, std::string_view more = "") {
    return fmt::format("<path d=\"{}\" fill=\"none\" stroke=\"{}\" {}/>\n", path, colour, more);
  }

  void AddRow(const RankingChart::Entry& entry) {
    const std::vector<std::string> name = Pieces(Shortened(entry.contender.backend, kLongestName), name_columns_);
    const std::vector<std::string> note = Pieces(NoteOn(entry), name_columns_ * 4 / 3);
    const auto lines = static_cast<double>(name.size() + note.size());
    const double height = kLeastRowHeight + kLineHeight * (lines - 2);
    double baseline = y_ + 1;
    for (const std::string& line : name) {
      Text(kChartMargin, baseline += kLineHeight, entry.among_the_fastest ? kStrongStyle : kPlainStyle, line);
    }
    baseline -= 2;
    for (const std::string& line : note) Text(kChartMargin, baseline += kLineHeight, kQuietStyle, line);
    for (const Panel& panel : panels_) AddBar(panel, entry, y_ + height / 2);
    behind_ += Stroke(fmt::format("M{} {}H{}", kChartMargin, y_, kChartWidth - kChartMargin), "#eceef1");
    y_ += height;
  }

  void AddBar(const Panel& panel, const RankingChart::Entry& entry, double middle) {
    const auto& [ratio, amount] = entry.*panel.bar;
    const std::string_view colour = entry.among_the_fastest ? panel.strong_colour : panel.colour;
    const std::string paint = entry.why_unranked.empty()
                                  ? fmt::format(R"(fill="{}")", colour)
                                  : fmt::format(R"(fill="white" stroke="{}" stroke-width="1.5")", colour);
    front_ +=
        fmt::format("<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{}\" {}/>\n", panel.left,
                    middle - kBarHeight / 2, std::max(panel.At(ratio.value()) - panel.left, 1.0), kBarHeight, paint);
    const double values = panel.left + panel.width + 12;
    TextWithAside(values, middle - 3, entry.among_the_fastest ? kStrongStyle : kPlainStyle, Multiple(ratio.value()),
                  amount);
    if (entry.is_reference) return Text(values, middle + 13, kQuietStyle, "reference");
    if (!ratio.bounded()) return Text(values, middle + 13, kQuietStyle, "no interval");
    Text(values, middle + 13, kQuietStyle, Interval(ratio, "–"));
    // An end that runs off the panel has no cap.
    const std::string whisker = fmt::format("M{:.1f} {:.1f}v8m0 -4H{:.1f}{}", panel.At(ratio.low()), middle - 4,
                                            panel.At(ratio.high()), ratio.high() <= panel.extent ? "m0 -4v8" : "");
    front_ += Stroke(whisker, "#1b1f24",
                     ratio.drifted ? R"(stroke-width="1.4" stroke-dasharray="3 2")" : R"(stroke-width="1.4")");
  }

  void AddAxis(const Panel& panel, double top) {
    const auto upright = [&](double ratio) { return fmt::format("M{:.1f} {}V{}", panel.At(ratio), top, y_ + 4); };
    const double step = RoundStepFrom(panel.extent * kLeastTickSpacing / panel.width);
    for (int tick = 0; tick * step <= panel.extent * 1.0001; ++tick) {
      behind_ += Stroke(upright(tick * step), "#e1e4e8");
      Text(panel.At(tick * step), y_ + 18, kTickStyle, tick == 0 ? "0" : fmt::format("{:g}x", tick * step));
    }
    front_ += Stroke(upright(1), "#5c6570", R"(stroke-dasharray="2 3")");
  }

  const RankingChart& chart_;
  std::size_t name_columns_ = kFewestNameColumns;
  std::vector<Panel> panels_;
  double y_ = 0;  // Of what was drawn last.
  std::string behind_;
  std::string front_;
};

}  // namespace

std::string RankingSvg(const RankingChart& chart) { return ChartDrawing(chart).Draw(); }

}  // namespace heaphammer
