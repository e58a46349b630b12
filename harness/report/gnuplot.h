// Draws plots as SVG, with gnuplot.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "harness/report/report.h"

namespace heaphammer {

// Gives every plot its `file` and `svg`. A backend has one colour in all of them. If gnuplot fails, the plots are
// removed and a sentence says why.
std::optional<std::string> DrawPlots(std::span<Report> reports);

// Whether DrawPlots made this SVG.
bool IsOurFigure(std::string_view svg);

}  // namespace heaphammer
