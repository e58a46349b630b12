// What one run of a command shows by itself, before it is compared with any other.
#pragma once

#include <optional>
#include <string>

#include "harness/measure/command/supervision.h"
#include "harness/measure/trial.h"

namespace heaphammer::command {

// Why a run yields no figures.
struct Failure {
  TrialStatus status;
  std::string detail;
  std::string log{};
};

// Says so if the run was cut short, or the shim or the machine gave up.
std::optional<Failure> WhyUnfinished(const Supervised& run);

// Says so if some program of the run had another malloc than it was meant to, or cannot be shown to have had that one.
std::optional<Failure> WhyUnproved(const Supervised& run, const Launch& launch, const Preload& preload);

// "exit status 1" or the signal's name, and the last message on standard error.
std::string DescribeEnd(const Supervised& run);

}  // namespace heaphammer::command
