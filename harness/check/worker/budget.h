#pragma once

#include <chrono>

#include "harness/check/model/job.h"
#include "harness/check/search/execution.h"

namespace heaphammer::check {

// Says when one worker's search must end: at the job's limit, or when some worker has settled the verdict.
class Budget {
 public:
  Budget(const Execution& execution, const Job& job);

  // While `is_behind`, a timed search runs over, to a few times its limit.
  bool MayGoOn();
  // How much of the limit has been used, in hundredths.
  std::uint64_t UsedPercent() const;

  // Stops this worker at once, and each of the others when it has done the same share of its schedules.
  void StopSearch();
  std::uint64_t stopped_at() const { return stopped_at_; }

  bool is_behind = false;

 private:
  std::uint64_t Position() const;

  const Execution& execution_;
  const Job& job_;
  StopSignal own_signal_ = Answer::kNever;
  StopSignal& signal_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::uint64_t next_look_ = 0;
  std::uint64_t stopped_at_ = Answer::kNever;
};

}  // namespace heaphammer::check
