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

  // Rows are labelled, and need no legend.
  bool has_rows() const { return shape == Shape::kBars || shape == Shape::kStrips; }

  const Topic* topic;
  std::string title;
  Shape shape;
  Axis x;
  Axis y;
  std::vector<Line> lines{};

  std::string svg{};  // For the page, which has one legend for all. Set by DrawFigures.
};

}  // namespace heaphammer
