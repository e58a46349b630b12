#include "harness/sweep/journal.h"

#include <utility>

#include "harness/sweep/trial_file.h"

namespace heaphammer {

Journal::Journal(std::optional<std::filesystem::path> file, Run run, std::chrono::milliseconds timeout)
    : file_(std::move(file)), run_(std::move(run)) {
  if (!file_) return;
  std::vector<Trial> stored = ReadTrials(*file_);
  const std::size_t undecided = std::erase_if(stored, [&](const Trial& trial) {
    return trial.status == TrialStatus::kMachineFault ||
           (trial.timeout_ms && std::cmp_less(*trial.timeout_ms, timeout.count()));
  });
  if (undecided > 0) ReplaceTrials(*file_, stored);
  for (Trial& trial : stored) {
    if (!Has(trial.spec)) Keep(std::move(trial));
  }
  PrepareToAppend(*file_);
}

const Trial& Journal::Obtain(const TrialSpec& spec) {
  if (const auto found = by_spec_.find(spec); found != by_spec_.end()) return *found->second;
  Trial trial = run_(spec);
  if (file_) AppendTrial(*file_, trial);
  return Keep(std::move(trial));
}

const Trial& Journal::Keep(Trial trial) {
  const Trial& kept = trials_.emplace_back(std::move(trial));
  by_spec_.emplace(kept.spec, &kept);
  if (kept.origin) spent_seconds_ += kept.origin->wall_seconds;
  return kept;
}

}  // namespace heaphammer
