// What every figure's SVG shares.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "harness/report/user_text.h"

namespace heaphammer {

// How a figure of any release starts.
inline constexpr std::string_view kSvgSignature = R"(<svg class="heaphammer" role="img")";

inline std::string FramedSvg(std::string_view title, std::size_t width_px, std::size_t height_px,
                             std::string_view content) {
  return fmt::format(
      R"({0} viewBox="0 0 {1} {2}" xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink">
<title>{3}</title>
<rect width="{1}" height="{2}" fill="white"/>
{4}</svg>
)",
      kSvgSignature, width_px, height_px, Escaped(title), content);
}

}  // namespace heaphammer
