#include "harness/report/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "allocators/platform/units.h"

namespace heaphammer {

std::string Figure(double value) {
  if (value <= 0) return "0";
  // The nudge gives 9.996, which rounds to 10, the decimals of 10.
  const int whole_digits = static_cast<int>(std::floor(std::log10(value * 1.0005))) + 1;
  return fmt::format("{:.{}f}", value, std::max(3 - whole_digits, 0));
}

std::string Tally(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  double scaled = static_cast<double>(count) / 1000;
  std::string_view prefixes = "kMGTPE";
  for (; scaled >= 999.5; scaled /= 1000) prefixes.remove_prefix(1);
  return Figure(scaled) + prefixes.front();
}

std::string Percent(double share) {
  if (share <= 0) return "0%";
  if (share < 0.001) return "<0.1%";
  return fmt::format("{:.{}f}%", 100 * share, share < 0.0995 ? 1 : 0);
}

std::string Times(const Estimate& ratio) {
  if (!ratio.bounded()) return fmt::format("{:.2f}x", ratio.value());
  return fmt::format("{:.2f}x ({:.2f} to {:.2f})", ratio.value(), ratio.low(), ratio.high());
}

std::string Mebibytes(std::uint64_t bytes) { return Figure(Share(bytes, kMiB)); }

std::string Milliseconds(std::uint64_t ns) { return Figure(Share(ns, 1'000'000)); }

std::string Counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

double Share(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::string ModeOf(const Contender& contender) {
  std::string mode(NameOf(contender.reclaim));
  if (contender.general_model || contender.access != Access::kDirect)
    mode.append(", ").append(NameOf(contender.access));
  if (contender.policy != Policy::kHotSpot) mode.append(", ").append(NameOf(contender.policy));
  if (contender.calls != Calls::kInline) mode.append(", ").append(NameOf(contender.calls));
  return mode;
}

std::string LabelOf(const Contender& contender) { return fmt::format("{} ({})", contender.backend, ModeOf(contender)); }

std::string_view SanitizerName(Flavour flavour) {
  return flavour == Flavour::kThread ? "ThreadSanitizer" : "AddressSanitizer and UndefinedBehaviorSanitizer";
}

std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '&' || letter == '<' || letter == '>') {
      escaped += letter == '&' ? "&amp;" : (letter == '<' ? "&lt;" : "&gt;");
    } else {
      escaped += static_cast<unsigned char>(letter) < ' ' && letter != '\n' && letter != '\t' ? ' ' : letter;
    }
  }
  return escaped;
}

}  // namespace heaphammer
