#include "harness/sweep/ranges.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include "allocators/platform/threads.h"
#include "allocators/platform/units.h"
#include "harness/support/text.h"

namespace heaphammer {
namespace {

constexpr std::size_t kMostValues = 100'000;
constexpr double kLargestMultiple = 1000;

std::uint64_t ParseEnd(const std::string& text) {
  return text == "cores" ? UsableCores() : ParseSize(text, "in a range");
}

void AppendRange(const std::string& stem, const std::string& range, std::vector<std::string>& values) {
  const std::size_t dots = range.find("..");
  const std::size_t colon = range.find(':', dots);
  const std::string from = Trimmed(range.substr(0, dots));
  const std::string to = Trimmed(range.substr(dots + 2, colon - dots - 2));
  const std::string step = colon == std::string::npos ? "x2" : Trimmed(range.substr(colon + 1));
  const bool multiples = to.ends_with('x');
  if (from.ends_with('x') != multiples) {
    throw std::invalid_argument(fmt::format("in {}, both ends need an x, or neither", range));
  }
  const auto parse = multiples ? ParseHundredths : ParseEnd;
  const std::uint64_t last = parse(to);
  // So that 2..cores serves on one core too.
  const std::uint64_t first = to == "cores" ? std::min(parse(from), last) : parse(from);
  const bool multiplies = step.starts_with('x');
  const std::uint64_t stride = multiplies ? ParseHundredths(step.substr(1)) : parse(step);
  if (first > last || stride <= (multiplies ? 100 : 0)) {
    throw std::invalid_argument(fmt::format("the range {} does not rise; write it as 1..8, 1..8:1 or 1..64:x4", range));
  }
  for (std::uint64_t value = first;;) {
    if (values.size() == kMostValues) throw std::invalid_argument(fmt::format("the limit is {} values", kMostValues));
    values.push_back(stem + (multiples ? fmt::format("{}x", static_cast<double>(value) / 100) : FormatSize(value)));
    if (value == last) return;
    const auto gain = multiplies ? std::max<__uint128_t>(__uint128_t{value} * (stride - 100) / 100, 1) : stride;
    value += static_cast<std::uint64_t>(std::min<__uint128_t>(gain, last - value));
  }
}

}  // namespace

std::vector<std::string> ExpandRanges(const std::vector<std::string>& values) {
  std::vector<std::string> expanded;
  for (const std::string& value : values) {
    const std::string stem = StemOf(value);
    const std::string rest = Lowered(Trimmed(value.substr(stem.size())));
    if (rest.find("..") != std::string::npos && (StartsWithDigit(rest) || rest.starts_with("cores"))) {
      AppendRange(stem, rest, expanded);
    } else {
      expanded.push_back(value);
    }
  }
  return expanded;
}

std::string StemOf(const std::string& text) { return text.substr(0, text.starts_with("-Xm") ? 4 : text.find('=') + 1); }

std::uint64_t ParseHundredths(const std::string& text) {
  const char* const end = text.data() + text.size() - (text.ends_with('x') ? 1 : 0);
  double multiple = 0;
  const bool sound =
      std::from_chars(text.data(), end, multiple).ptr == end && multiple >= 0.01 && multiple <= kLargestMultiple;
  if (!sound) {
    throw std::invalid_argument(
        fmt::format("'{}' is not a multiple from 0.01 to {}, such as 1.5x", text, kLargestMultiple));
  }
  return std::llround(100 * multiple);
}

}  // namespace heaphammer
