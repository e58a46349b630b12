// Compares two backends for CI.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "harness/gate/sequential_test.h"
#include "harness/report/summary.h"
#include "harness/sweep/sweep.h"

namespace heaphammer {

struct Gate {
  std::string base;
  std::string head;
  double allowance = 0.05;
  std::chrono::milliseconds budget = std::chrono::seconds(60);
  Sweep cases{};  // Its backends, repeats and budget are not used.
};

// Base and head in one case.
struct Comparison {
  // Whether more pairs could change anything.
  bool open() const { return !failure && test.decision() == SequentialTest::Decision::kOpen; }

  CaseSummary summary;  // Without series.
  SequentialTest test;
  std::uint64_t base_peak_bytes = 0;
  std::uint64_t head_peak_bytes = 0;
  std::optional<Trial> failure{};  // The trial that ended the comparison.
  bool head_failed = false;        // Else a failure is base's, which leaves nothing to compare with.
};

struct GateResult {
  Contender base;
  Contender head;
  double allowance = 0;
  std::vector<Comparison> comparisons{};
  double seconds = 0;
  std::string machine{};
};

// Runs pairs of trials until a comparison regresses, none is open, or the budget is spent.
// Throws std::invalid_argument.
GateResult RunGate(const Gate& gate);

// Reads "5%". Throws std::invalid_argument.
double ParseAllowance(const std::string& text);

}  // namespace heaphammer
