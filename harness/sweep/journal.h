#pragma once

#include <chrono>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>

#include "harness/measure/trial.h"

namespace heaphammer {

// Runs each trial once: one that this or an earlier process has finished is looked up instead.
class Journal {
 public:
  using Run = std::function<Trial(const TrialSpec&)>;

  // Without a file, nothing outlasts the journal. The caller keeps other processes off the file.
  // Stored trials that met a fault of the machine, or a time limit shorter than `timeout`, are taken out to run again.
  Journal(std::optional<std::filesystem::path> file, Run run, std::chrono::milliseconds timeout = {});

  bool Has(const TrialSpec& spec) const { return by_spec_.contains(spec); }

  // The reference lasts as long as the journal.
  const Trial& Obtain(const TrialSpec& spec);

  const std::deque<Trial>& trials() const { return trials_; }

  // What all its trials took, start-up and warm-up included.
  double spent_seconds() const { return spent_seconds_; }

 private:
  const Trial& Keep(Trial trial);

  std::optional<std::filesystem::path> file_;
  Run run_;
  std::deque<Trial> trials_;
  std::map<std::reference_wrapper<const TrialSpec>, const Trial*, std::less<TrialSpec>> by_spec_;
  double spent_seconds_ = 0;
};

}  // namespace heaphammer
