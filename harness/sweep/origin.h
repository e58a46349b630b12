#pragma once

#include "harness/measure/trial.h"
#include "harness/measure/trial_runner.h"

namespace heaphammer {

// The `machine` in words, and a fingerprint of the other conditions as the `build`. The same in every release.
Origin OriginOf(const Conditions& conditions);

// Runs the trial, and notes where it ran and how long that took.
Trial RunWithOrigin(TrialRunner& runner, const TrialSpec& spec);

}  // namespace heaphammer
