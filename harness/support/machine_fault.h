#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

namespace heaphammer {

// A fault of the machine that has a whole message of its own, with no errno to append. Like any std::system_error it
// makes a trial a machine fault, and a command inconclusive.
class MachineFault : public std::system_error {
 public:
  explicit MachineFault(const std::string& message) : std::system_error(std::error_code()), message_(message) {}

  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  // Unlike a string, it can be copied without throwing.
};

}  // namespace heaphammer
