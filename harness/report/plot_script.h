// Plots in gnuplot's language.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/report/pens.h"
#include "harness/report/plot.h"

namespace heaphammer {

// Gnuplot runs commands in backticks and reads markup in labels, so it never sees users' text. It lays out stand-ins of
// the same length, which are exchanged for the text afterwards.
struct PlotScript {
  std::string WithTextRestored(std::string_view svg) const;

  std::string commands;            // They print one SVG for each plot.
  std::vector<std::string> texts;  // Escaped. The stand-in for the third starts with "Q2Q".
};

inline constexpr std::size_t kPlotWidthPx = 480;
std::size_t HeightPx(const Plot& plot);

// The plots have no legend. Their contenders have been added to `pens`.
PlotScript ScriptFor(std::span<Plot* const> plots, const Pens& pens);

}  // namespace heaphammer
