// Runs a sweep from its settings to its report.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "harness/support/exit_status.h"
#include "harness/sweep/plan.h"

namespace heaphammer {

struct Destination {
  // Where results are kept. Without one, a sweep that has a `name` gets a folder after its name, plan and conditions,
  // so that the same command resumes, and a rebuilt allocator is measured afresh.
  std::optional<std::filesystem::path> folder;
  std::string name;
  Shard shard{};
  bool json = false;  // Print each trial's line instead of the table and the answer.
};

// kFinding if a trial failed; else kInconclusive if none could run, or the machine kept any from running.
ExitStatus ExecuteSweep(const Sweep& sweep, const Destination& destination);

// Prints how many trials the shard has, and runs none. It refuses what ExecuteSweep would before its first trial.
void DescribeSweep(const Sweep& sweep, const Destination& destination);

}  // namespace heaphammer
