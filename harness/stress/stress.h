// `heaphammer stress`: runs rounds on each backend in a child process, and reports how each ended.
#pragma once

#include <chrono>
#include <iosfwd>
#include <string>
#include <vector>

#include "harness/measure/flavour.h"
#include "harness/stress/planted_fault.h"
#include "harness/support/exit_status.h"

namespace heaphammer {

struct StressRequest {
  std::vector<std::string> backends{};  // Empty for all the built-in ones.
  int threads = 4;
  std::chrono::milliseconds budget = std::chrono::seconds(10);    // For all backends together.
  std::chrono::milliseconds patience = std::chrono::seconds(30);  // So long without progress is a deadlock.
  std::uint64_t seed = 0;
  Flavour flavour = Flavour::kPlain;
  PlantedFault fault = PlantedFault::kNone;
};

ExitStatus Stress(const StressRequest& request, std::ostream& out);

}  // namespace heaphammer
