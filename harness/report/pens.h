#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "harness/measure/trial.h"

namespace heaphammer {

// A colour for each backend, and a dash and a marker for each mode in which it runs.
class Pens {
 public:
  static constexpr int kSwatchWidthPx = 32;
  static constexpr int kSwatchHeightPx = 14;

  void Add(const Contender& contender);

  // These take a contender that was added.
  std::string_view ColourOf(const Contender& contender) const;
  std::string GnuplotStyleOf(const Contender& contender) const;
  // A piece of its line with its marker, as elements of SVG.
  std::string SwatchOf(const Contender& contender) const;

 private:
  struct Backend {
    std::size_t index;
    std::map<std::string, std::size_t> modes{};
  };

  struct Pen {
    std::size_t dash;
    std::size_t marker;
  };

  Pen PenOf(const Contender& contender) const;

  std::map<std::string, Backend> backends_;
};

}  // namespace heaphammer
