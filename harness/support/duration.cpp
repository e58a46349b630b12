#include "harness/support/duration.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <map>
#include <stdexcept>

namespace heaphammer {

std::chrono::milliseconds ParseDuration(std::string_view text, std::string_view what) {
  static const std::map<std::string_view, double> kUnitsMs = {{"ms", 1},   {"", 1e3},     {"s", 1e3},
                                                              {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}};
  constexpr double kLongestMs = 500 * 3600e3;
  double count = 0;
  const char* const number_end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  const auto unit = kUnitsMs.find(text.substr(static_cast<std::size_t>(number_end - text.data())));
  const double ms = unit != kUnitsMs.end() ? count * unit->second : 0;
  if (ms >= 1 && ms <= kLongestMs) return std::chrono::milliseconds(std::llround(ms));
  throw std::invalid_argument(fmt::format("{}: '{}' is not a time from 1ms to 500h, such as 30s or 10m", what, text));
}

}  // namespace heaphammer
