// toml++ is slow to compile, so few files should include this.
#pragma once

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <stdexcept>

#include "allocators/platform/units.h"

namespace heaphammer {

inline constexpr std::size_t kLargestTomlBytes = kMiB;

// Throws std::invalid_argument, naming the file and line. `what` is "a sweep file", say.
inline toml::table ParseToml(std::string_view text, std::string_view file_name, std::string_view what) {
  // toml++ limits the nesting of brackets, but recurses once for each part of a dotted key.
  constexpr std::size_t kMostDots = 4096;
  if (text.size() > kLargestTomlBytes || static_cast<std::size_t>(std::ranges::count(text, '.')) > kMostDots) {
    throw std::invalid_argument(fmt::format("{}: {} has at most {} bytes and {} dots", file_name, what,
                                            FormatSize(kLargestTomlBytes), kMostDots));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw std::invalid_argument(fmt::format("{}:{}: {} ({} is TOML in UTF-8; names and sizes need quotes)", file_name,
                                            error.source().begin.line, error.description(), what));
  }
}

}  // namespace heaphammer
