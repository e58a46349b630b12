// What `heaphammer scenario` does.
#pragma once

#include <string>
#include <vector>

#include "allocators/heap/options.h"
#include "workloads/scenario/run.h"

namespace heaphammer {

struct ScenarioRequest {
  std::string file;
  HeapOptions options{};             // Before any flag.
  std::vector<std::string> flags{};  // They override the file's.
  scenario::Regime regime = scenario::Regime::kTracing;
  bool steps = false;
  bool json = false;
};

// Runs the scenario and prints what happens. Throws std::invalid_argument.
void ReportScenario(const ScenarioRequest& request);

}  // namespace heaphammer
