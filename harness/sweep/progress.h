#pragma once

#include <chrono>
#include <cstddef>

#include "harness/measure/trial.h"

namespace heaphammer {

// Tells standard error how far a sweep has come: in one changing line on a terminal, else now and then.
class ProgressLine {
 public:
  explicit ProgressLine(std::size_t trials_to_run) : total_(trials_to_run) {}

  void Starting(const TrialSpec& spec);

  // Leaves the terminal's line free for other output.
  void Finished();

 private:
  using Clock = std::chrono::steady_clock;

  std::size_t total_;
  std::size_t done_ = 0;
  Clock::time_point began_ = Clock::now();
  Clock::time_point last_told_ = began_;
};

}  // namespace heaphammer
