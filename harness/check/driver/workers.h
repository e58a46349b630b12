// Gives jobs to worker processes. All of these throw Inconclusive if a worker cannot do its job.
#pragma once

#include "harness/check/model/job.h"

namespace heaphammer::check {

Answer AskWorker(const Job& job);

struct Answers {
  std::vector<Answer> plain;
  std::optional<Answer> sanitized;  // None if ThreadSanitizer cannot start on this machine.
};

// Divides a search with the job's limit among as many workers at once as the CPU quota allows. One of them runs a
// share of it under ThreadSanitizer.
Answers AskWorkersToSearch(const Job& job);

// Has a plain worker and one under ThreadSanitizer each do the job.
Answers AskBothJudges(const Job& job);

}  // namespace heaphammer::check
