#include "allocators/platform/units.h"

#include <cctype>
#include <charconv>
#include <limits>
#include <stdexcept>

namespace heaphammer {
namespace {

constexpr std::string_view kSuffixes = "kmg";

}  // namespace

std::uint64_t ParseSize(std::string_view text, std::string_view what) {
  const auto refuse = [&](std::string_view why) {
    return std::invalid_argument(std::string(what) + ": '" + std::string(text) + "' " + std::string(why));
  };
  std::string_view digits = text;
  std::size_t shift = 0;
  if (!text.empty()) {
    const auto last = static_cast<char>(std::tolower(static_cast<unsigned char>(text.back())));
    if (const std::size_t at = kSuffixes.find(last); at != std::string_view::npos) {
      shift = 10 * (at + 1);
      digits.remove_suffix(1);
    }
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error == std::errc::invalid_argument || end != digits.data() + digits.size()) {
    throw refuse("is not a whole number with an optional k, m or g, such as 512m");
  }
  if (error != std::errc() || value > std::numeric_limits<std::uint64_t>::max() >> shift) throw refuse("is too large");
  return value << shift;
}

std::string FormatSize(std::uint64_t bytes) {
  std::string suffix;
  for (const char next : kSuffixes) {
    if (bytes == 0 || bytes % kKiB != 0) break;
    bytes /= kKiB;
    suffix = next;
  }
  return std::to_string(bytes) + suffix;
}

}  // namespace heaphammer
