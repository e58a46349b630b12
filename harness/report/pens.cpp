#include "harness/report/pens.h"

#include <fmt/core.h>

#include <array>

#include "harness/report/wording.h"

namespace heaphammer {
namespace {

// The first six are Okabe and Ito's, which colour-blind readers can tell apart.
constexpr std::array<std::string_view, 16> kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
                                                       "#333333", "#8c564b", "#7a3ea1", "#999933", "#aa0044", "#44aa99",
                                                       "#999999", "#332288", "#66cc00", "#ff66aa"};

// Gnuplot's dash types from 1, as its SVG terminal draws them.
constexpr std::array<std::string_view, 5> kDashes = {"none", "5,8", "2,4", "8,4,2,4", "9,4,1,4,1,4"};

struct Marker {
  int gnuplot_type;
  std::string_view outline;  // From the centre.
  bool filled;
};

constexpr std::string_view kCircle = "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0 -7 0";
constexpr std::string_view kSquare = "m-3.5 -3.5h7v7h-7z";
constexpr std::string_view kTriangle = "m0 -4.5l4.5 7h-9z";
constexpr std::array<Marker, 8> kMarkers = {{{7, kCircle, true},
                                             {5, kSquare, true},
                                             {9, kTriangle, true},
                                             {13, "m0 -4.8l4.8 4.8l-4.8 4.8l-4.8 -4.8z", true},
                                             {11, "m0 4.5l4.5 -7h-9z", true},
                                             {6, kCircle, false},
                                             {4, kSquare, false},
                                             {8, kTriangle, false}}};

}  // namespace

void Pens::Add(const Contender& contender) {
  auto& [colour, modes] = backends_.try_emplace(contender.backend, Backend{backends_.size()}).first->second;
  modes.try_emplace(ModeOf(contender), modes.size());
}

std::string_view Pens::ColourOf(const Contender& contender) const {
  return kColours[backends_.at(contender.backend).index % kColours.size()];
}

std::string Pens::GnuplotStyleOf(const Contender& contender) const {
  const Pen pen = PenOf(contender);
  return fmt::format("lc rgb '{}' lw 2 dt {} pt {} ps 0.75", ColourOf(contender), pen.dash + 1,
                     kMarkers[pen.marker].gnuplot_type);
}

std::string Pens::SwatchOf(const Contender& contender) const {
  const Pen pen = PenOf(contender);
  const Marker& marker = kMarkers[pen.marker];
  return fmt::format(R"(<path d="M0 {1}h{0}" stroke="{3}" stroke-width="2" stroke-dasharray="{4}"/>)"
                     R"(<path d="M{2} {1}{5}" stroke="{3}" fill="{6}"/>)",
                     kSwatchWidthPx, kSwatchHeightPx / 2, kSwatchWidthPx / 2, ColourOf(contender), kDashes[pen.dash],
                     marker.outline, marker.filled ? ColourOf(contender) : "white");
}

Pens::Pen Pens::PenOf(const Contender& contender) const {
  const auto& [index, modes] = backends_.at(contender.backend);
  const std::size_t mode = modes.at(ModeOf(contender));
  return {mode % kDashes.size(), (index + 3 * mode) % kMarkers.size()};
}

}  // namespace heaphammer
