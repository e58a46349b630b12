#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace heaphammer::scenario {

// A mistake in a scenario, found while reading or running it. what() is "FILE:LINE: cause".
class ScenarioError : public std::invalid_argument {
 public:
  ScenarioError(const std::string& file, std::uint32_t line, const std::string& cause)
      : std::invalid_argument(file + ":" + std::to_string(line) + ": " + cause) {}
};

// The same, from code that does not know the line. The interpreter adds it.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace heaphammer::scenario
