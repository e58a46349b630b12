#pragma once

#include <chrono>
#include <cstddef>

#include "harness/measure/trial.h"

namespace heaphammer {

// Tells standard error how far a sweep has come, in one changing line, if it is a terminal.
class ProgressLine {
 public:
  // `lead` stands before the trial's number.
  explicit ProgressLine(const char* lead) : lead_(lead) {}

  // A `total` of 0 is unknown.
  void Expect(std::size_t done, std::size_t total) {
    done_ = done;
    total_ = total;
  }

  void Starting(const TrialSpec& spec);

  // Leaves the terminal's line free for other output.
  void Finished();

 private:
  using Clock = std::chrono::steady_clock;

  const char* lead_;
  std::size_t total_ = 0;
  std::size_t done_ = 0;
  Clock::time_point began_ = Clock::now();
};

}  // namespace heaphammer
