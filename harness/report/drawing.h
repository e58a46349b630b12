// Draws a report's figures as SVG.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "harness/report/report.h"

namespace heaphammer {

// Gives every plot its `svg` and every report its legend, and returns each figure as a file that stands alone, by name.
// A backend has one colour in all plots. If gnuplot fails, only the rankings are left, and a caveat says why.
std::map<std::string, std::string> DrawFigures(std::span<Report> reports);

// Whether DrawFigures made this SVG.
bool IsOurFigure(std::string_view svg);

}  // namespace heaphammer
