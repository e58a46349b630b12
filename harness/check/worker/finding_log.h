#pragma once

#include "harness/check/model/job.h"
#include "harness/check/search/execution.h"

namespace heaphammer::check {

// Keeps each distinct finding of a job, and clears the way for the search to go on past it.
class FindingLog {
 public:
  FindingLog(Execution& execution, const Job& job, Answer& answer);

  // Returns false if the finding ends the search. To go on, the caller must open the execution's program again.
  bool Accept(Finding finding);

  bool has_witness_against_progress() const { return has_witness_against_progress_; }

 private:
  bool PrepareToSearchPast(const Finding& finding);

  Execution& execution_;
  const Job& job_;
  Answer& answer_;
  std::size_t suppressed_places_ = 0;
  bool has_witness_against_progress_ = false;
};

}  // namespace heaphammer::check
