// Built-in backends, baselines and users' files under one set of names, and the regimes that each can run in.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/measure/baselines.h"
#include "harness/measure/trial.h"

namespace heaphammer {

// The built-in backends, then the baselines, installed or not.
std::vector<std::string> BackendNames();

// The first is its default. Throws std::invalid_argument, listing the names, when there is no such backend.
std::vector<Reclaim> RegimesOf(std::string_view backend);

bool UsesGenerationalHeap(const Contender& contender);

// Whether Contender::calls makes a difference to it.
bool CanBeInlined(const Contender& contender);

// The child program that runs its trials.
std::string TrialProgramOf(std::string_view backend);

bool IsInstalled(const Baseline& baseline);

// Why this pairing cannot run, if it cannot.
std::optional<std::string> WhyUnsupported(const Contender& contender, Flavour flavour);
std::optional<std::string> WhyUnsupported(const TrialSpec& spec);

}  // namespace heaphammer
