#include "harness/check/search/enumeration.h"

#include <bit>

namespace heaphammer::check {
namespace {

// A branching in the tree of schedules: which thread runs next, and for how long.
struct Branch {
  ThreadSet untried;  // Other threads that could have run.
  std::uint8_t thread;
  std::uint64_t steps;      // Segment::kEndless: until it finishes, blocks or waits.
  std::uint64_t taken = 0;  // The steps that it took.
  unsigned preemptions_before;
};

// Moves to the next branch. Returns false when there is none.
bool Backtrack(std::vector<Branch>& path, unsigned preemptions) {
  for (; !path.empty(); path.pop_back()) {
    Branch& branch = path.back();
    if (branch.preemptions_before < preemptions && branch.taken > 1) {
      branch.steps = branch.taken - 1;
      return true;
    }
    if (branch.untried != 0) {
      branch.thread = static_cast<std::uint8_t>(std::countr_zero(branch.untried));
      branch.untried &= branch.untried - 1;
      branch.steps = Segment::kEndless;
      return true;
    }
  }
  return false;
}

// Follows the path, and extends it to the end of the execution.
void RunPath(Execution& execution, std::vector<Branch>& path) {
  execution.Begin();
  unsigned preemptions = 0;
  unsigned preempted = 0;
  for (std::size_t depth = 0; unsigned ready = execution.AwaitReady(); ++depth) {
    if (ready != preempted) ready &= ~preempted;
    if (depth == path.size()) {
      path.push_back(
          {ready & (ready - 1), static_cast<std::uint8_t>(std::countr_zero(ready)), Segment::kEndless, 0, preemptions});
    }
    Branch& branch = path[depth];
    if ((ready >> branch.thread & 1) == 0) break;
    const bool has_company = scheduler.unfinished() != 1U << branch.thread;
    const std::uint64_t first_step = scheduler.steps();
    execution.Advance({branch.thread, branch.steps});
    branch.taken = has_company ? std::min(scheduler.steps() - first_step, branch.steps) : 0;
    preempted = branch.steps != Segment::kEndless ? 1U << branch.thread : 0;
    if (preempted != 0) ++preemptions;
  }
  execution.Conclude();
}

}  // namespace

bool Enumerate(Execution& execution, unsigned preemptions, const std::function<bool()>& may_go_on) {
  struct Repeatable {
    ~Repeatable() { execution.is_repeatable = false; }
    Execution& execution;
  } const repeatable = {execution};
  execution.is_repeatable = true;

  std::vector<Branch> path;
  while (may_go_on()) {
    const std::uint64_t long_waits = execution.long_waits();
    RunPath(execution, path);
    if (execution.long_waits() != long_waits) {
      path.clear();  // The tree has changed its shape.
    } else if (!Backtrack(path, preemptions)) {
      return true;
    }
  }
  return false;
}

}  // namespace heaphammer::check
