// What `heaphammer layout` does. Both functions throw std::invalid_argument.
#pragma once

#include <string>
#include <vector>

namespace heaphammer {

struct LayoutRequest {
  unsigned jdk = 17;
  std::vector<std::string> flags{};
  bool json = false;
};

// Prints where the fields of each class in a .heap file lie.
void ReportLayout(const std::string& file, const LayoutRequest& request);

// Prints the fields of a raw mark word in the JDK's 64-bit form and, if it fits, in the 32-bit one.
void ReportMarkWord(const std::string& text, const LayoutRequest& request);

}  // namespace heaphammer
