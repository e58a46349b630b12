#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "harness/measure/command/supervision.h"
#include "harness/measure/command/verdict.h"

namespace heaphammer::command {

// How a command behaves on the system's malloc, learned from untimed runs. One is enough until a trial disagrees with
// it.
class Reference {
 public:
  explicit Reference(Launch launch) : launch_(std::move(launch)) {}

  // Why no trial of the command can count. Makes the first run, unless that has been done.
  std::optional<Failure> Establish(std::chrono::milliseconds timeout);

  // Holds a finished run's status and output to the reference's. Establish has succeeded.
  std::optional<Failure> Judge(const Supervised& run, const Preload& preload, std::chrono::milliseconds timeout);

  // What a reader of the figures should know. Empty if there is nothing.
  std::string Caution() const;

 private:
  bool Agrees(const Outcome& run) const;
  bool IsSystemMalloc(const Preload& preload) const;
  void Learn(const Supervised& run);

  const Launch launch_;
  std::optional<Supervised> first_;
  std::optional<Failure> obstacle_;
  std::chrono::milliseconds tried_for_{};  // The timeout of the first run.
  int runs_ = 0;
  bool output_repeats_ = true;
};

}  // namespace heaphammer::command
