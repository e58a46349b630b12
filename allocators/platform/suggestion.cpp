#include "allocators/platform/suggestion.h"

#include <algorithm>
#include <cctype>

namespace heaphammer {
namespace {

constexpr std::size_t kLettersForEachSlip = 3;
constexpr std::size_t kMostSlips = 3;
constexpr std::size_t kShortestAbbreviation = 3;

std::string Folded(std::string_view name) {
  std::string folded(name);
  for (char& letter : folded) {
    letter = letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return folded;
}

// Whether `slips` are enough to turn one into the other. A slip adds, drops or changes a letter, or swaps neighbours.
bool WithinSlips(std::string_view typed, std::string_view name, std::size_t slips) {
  const auto shared = static_cast<std::size_t>(std::ranges::mismatch(typed, name).in1 - typed.begin());
  typed.remove_prefix(shared);
  name.remove_prefix(shared);
  if (typed.empty() || name.empty()) return typed.size() + name.size() <= slips;
  if (slips == 0) return false;
  const auto skipping = [&](std::size_t of_typed, std::size_t of_name) {
    return WithinSlips(typed.substr(of_typed), name.substr(of_name), slips - 1);
  };
  const bool swapped = typed.size() > 1 && name.size() > 1 && typed[0] == name[1] && typed[1] == name[0];
  return skipping(1, 0) || skipping(0, 1) || skipping(1, 1) || (swapped && skipping(2, 2));
}

}  // namespace

std::optional<std::string> NearestName(std::string_view typed, const std::vector<std::string>& names) {
  const std::string folded = Folded(typed);
  const std::size_t most_slips = std::clamp<std::size_t>(typed.size() / kLettersForEachSlip, 1, kMostSlips);
  for (std::size_t slips = 0; slips <= most_slips; ++slips) {
    for (const std::string& name : names) {
      if (WithinSlips(folded, Folded(name), slips)) return name;
    }
  }
  for (const std::string& name : names) {
    if (typed.size() >= kShortestAbbreviation && Folded(name).starts_with(folded)) return name;
  }
  return std::nullopt;
}

}  // namespace heaphammer
