// Compares two backends for CI.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "harness/gate/comparison.h"
#include "harness/sweep/sweep.h"

namespace heaphammer {

struct Gate {
  std::string base;
  std::string head;
  Allowances allowances{};
  std::chrono::milliseconds budget = std::chrono::seconds(60);
  Sweep cases{};  // Its backends, repeats and budget are not used.
};

struct GateResult {
  Contender base;
  Contender head;
  Allowances allowances{};
  std::vector<Comparison> comparisons{};
  double seconds = 0;
  std::string machine{};
};

// Runs the gate on this machine. Throws std::invalid_argument.
GateResult RunGate(const Gate& gate);

// Reads "5%" as 0.05. Throws std::invalid_argument, whose message starts with `option`.
double ParseAllowance(const std::string& text, std::string_view option);

}  // namespace heaphammer
