// Suggestions for mistyped names.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heaphammer {

// The name that `typed` is a slip for, or the start of, if there is one. Letter case, and - against _, do not count.
// Of names that are equally near, the first wins.
std::optional<std::string> NearestName(std::string_view typed, const std::vector<std::string>& names);

// " (did you mean 'x'?)" or nothing, to follow the mistyped name in a message. `name_of` names an element of `known`.
template <class Range, class NameOf = std::identity>
std::string DidYouMean(std::string_view typed, const Range& known, NameOf name_of = {}) {
  std::vector<std::string> names;
  names.reserve(std::size(known));
  for (const auto& element : known) names.emplace_back(std::invoke(name_of, element));
  const std::optional<std::string> nearest = NearestName(typed, names);
  return nearest ? " (did you mean '" + *nearest + "'?)" : "";
}

}  // namespace heaphammer
