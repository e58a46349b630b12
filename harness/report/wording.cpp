#include "harness/report/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "allocators/platform/units.h"

namespace heaphammer {
namespace {

// If the samples drifted, a margin wider than this is shown as "?" alone.
constexpr double kWidestTellingMargin = 0.5;

std::string RatioDigits(double ratio) {
  return ratio >= 1 ? Rounded(ratio) : fmt::format("{:.{}f}", ratio, ratio < 0.0995 ? 3 : 2);
}

std::string ShellWord(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n!\"#$&'()*;<>?[\\]^`{|}~") == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

std::string Rounded(double value) {
  if (value <= 0) return "0";
  // The nudge gives 9.996, which rounds to 10, the decimals of 10.
  const int whole_digits = static_cast<int>(std::floor(std::log10(value * 1.0005))) + 1;
  return fmt::format("{:.{}f}", value, std::max(3 - whole_digits, 0));
}

std::string Abbreviated(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  double scaled = static_cast<double>(count) / 1000;
  std::string_view prefixes = "kMGTPE";
  for (; scaled >= 999.5; scaled /= 1000) prefixes.remove_prefix(1);
  return Rounded(scaled) + prefixes.front();
}

std::string Percent(double share) {
  if (share <= 0) return "0%";
  if (share < 0.001) return "<0.1%";
  return fmt::format("{:.{}f}%", 100 * share, share < 0.0995 ? 1 : 0);
}

std::string Multiple(double ratio) { return RatioDigits(ratio) + "x"; }

std::string MarkedMultiple(const Estimate& ratio) {
  return (ratio.bounded() && !Distinguishes(ratio) ? "~" : "") + Multiple(ratio.value());
}

std::string Interval(const Estimate& ratio, std::string_view between) {
  if (!ratio.bounded()) return "";
  return fmt::format("{}{}{}{}", RatioDigits(ratio.low()), between, RatioDigits(ratio.high()),
                     ratio.drifted ? "?" : "");
}

std::string Margin(const Estimate& estimate) {
  if (!estimate.bounded()) return "";
  if (!estimate.drifted) return Percent(estimate.margin());
  return estimate.margin() > kWidestTellingMargin ? "?" : Percent(estimate.margin()) + "?";
}

std::string Times(const Estimate& ratio) {
  return Multiple(ratio.value()) + (ratio.bounded() ? " (" + Interval(ratio, " to ") + ")" : "");
}

std::string Seconds(double seconds) { return seconds < 0.1 ? Rounded(seconds) : fmt::format("{:.3f}", seconds); }

std::string SpeedOf(double throughput, const Case& test) {
  return test.command ? Seconds(1 / throughput) + " s" : Rounded(throughput / 1e6) + " Mops/s";
}

std::string Mebibytes(std::uint64_t bytes) { return Rounded(Share(bytes, kMiB)); }

std::string Milliseconds(std::uint64_t ns) { return Rounded(Share(ns, 1'000'000)); }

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

std::string CommandLine(const Invocation& command) {
  std::string line = command.directory.empty() ? "" : "cd " + ShellWord(command.directory) + " &&";
  for (const std::string& argument : command.arguments) line += (line.empty() ? "" : " ") + ShellWord(argument);
  return command.input.empty() ? line : line + " < " + ShellWord(command.input);
}

std::string_view SanitizerName(Flavour flavour) {
  return flavour == Flavour::kThread ? "ThreadSanitizer" : "AddressSanitizer and UndefinedBehaviorSanitizer";
}

std::string Listed(std::span<const std::string> items, std::string_view conjunction) {
  std::string text = items.front();
  for (std::size_t at = 1; at < items.size(); ++at) {
    text += (at + 1 < items.size() ? ", " : fmt::format(" {} ", conjunction)) + items[at];
  }
  return text;
}

}  // namespace heaphammer
