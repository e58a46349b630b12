// Makes what users type comparable.
#pragma once

#include <algorithm>
#include <cctype>
#include <string>

namespace heaphammer {

inline std::string Trimmed(std::string text) {
  constexpr const char* kSpaces = " \t\r\n";
  text.erase(text.find_last_not_of(kSpaces) + 1);
  return text.erase(0, text.find_first_not_of(kSpaces));
}

inline std::string Lowered(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

inline bool StartsWithDigit(const std::string& text) { return text[0] >= '0' && text[0] <= '9'; }

}  // namespace heaphammer
