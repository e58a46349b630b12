// What `heaphammer layout` does. Both functions throw std::invalid_argument.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace heaphammer {

struct LayoutRequest {
  unsigned jdk = 17;
  std::vector<std::string> flags{};
  std::vector<std::string> arrays{};  // Such as "int[10]".
  bool json = false;
};

// Prints where the fields of each class in a file lie, and the sizes of its arrays and of the request's.
void ReportLayout(const std::optional<std::string>& file, const LayoutRequest& request);

// Prints the fields of a raw mark word in the JDK's 64-bit form and, if it fits, in the 32-bit one.
void ReportMarkWord(const std::string& text, const LayoutRequest& request);

}  // namespace heaphammer
