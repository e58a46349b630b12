// A figure, as data.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/measure/trial.h"

namespace heaphammer {

// A part of the page, with the figures that answer one question.
struct Topic {
  std::string_view key;  // Starts the names of its files.
  std::string_view title;
  std::string_view guide;  // How to read them.
};

struct Plot {
  enum class Shape {
    kMarkedLines,
    kLines,
    kDots,
    kBars,    // A row for each line, which has one point; y is its length.
    kStrips,  // A row for each line, whose points end slices along x; y is the filled share of the slice.
  };

  struct Tick {
    double at;
    std::string label;
  };

  struct Axis {
    std::string title;
    bool logarithmic = false;  // Else it starts at 0, unless it has ticks.
    std::vector<Tick> ticks{};
    std::optional<double> most{};
  };

  struct Point {
    double x = 0;
    double y = 0;
    double low = y;  // Of y's interval.
    double high = y;
  };

  struct Line {
    Contender contender;
    std::vector<Point> points{};
  };

  const Topic* topic;
  std::string title;
  Shape shape;
  Axis x;
  Axis y;
  std::vector<Line> lines{};

  // Set by DrawPlots.
  std::string file{};
  std::string svg{};
};

}  // namespace heaphammer
