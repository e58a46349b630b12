#include "harness/check/search/shrink.h"

#include <algorithm>

#include "harness/check/machine/signals.h"
#include "harness/check/search/strategies.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kShrinkCost = 40'000'000;
constexpr std::uint64_t kCandidateCost = 150'000;
constexpr std::uint64_t kSanitizerSlowdown = 5;
// Only a plugin that hangs makes the work take this long.
constexpr std::chrono::seconds kShrinkTime{3};

void UseOneWordBlocks(Program& program) {
  program.drain_bytes = std::min(program.drain_bytes, kWordBytes);
  for (std::vector<Op>* ops : {&program.before, &program.concurrent, &program.after}) {
    for (Op& op : *ops) op.bytes = std::min(op.bytes, kWordBytes);
  }
}

class Shrinker {
 public:
  Shrinker(Examiner& examiner, Finding finding) : examiner_(examiner), best_(std::move(finding)) {
    examiner.judges_blocking = best_.fault == Fault::kBlocking;
    examiner.proof_steps = 1 << 14;
    examiner.runs_controls = examiner.keeps_memory_back;
    SetHangLimit(std::chrono::milliseconds(60));
  }

  Finding Run() {
    for (Program former; former != program() && HasTime();) {
      former = program();
      TryEdit(
          [](Program& p) { p.ending = p.ending == Program::Ending::kDestroy ? Program::Ending::kNothing : p.ending; });
      if (best_.fault != Fault::kLeak && program().ending == Program::Ending::kDrain) {
        // Plain operations can be shrunk, and a drain cannot.
        TryEdit([](Program& p) {
          p.ending = Program::Ending::kNothing;
          p.after.push_back({Op::Kind::kFill, 0, p.drain_bytes, 16});
        });
      }
      TryEdit([](Program& p) { p.skew_pages = 0; });
      for (const auto part : {&Program::after, &Program::concurrent, &Program::before}) DropOps(part);
      for (const auto part : {&Program::after, &Program::concurrent, &Program::before}) SimplifyOps(part);
      TryEdit(UseOneWordBlocks);
      for (std::uint8_t from = 1; from < kMaxThreads; ++from) MergeThread(from);
      while (program().region_bytes > kPageBytes &&
             TryEdit([](Program& p) { p.region_bytes = AlignUp(p.region_bytes / 2, kPageBytes); })) {
      }
    }
    last_cost_ = examiner_.cost() + 20 * kCandidateCost;
    ReducePreemptions();
    if (best_.witness.cycle.size() == 1) DropSpinning();
    return best_;
  }

 private:
  using Part = std::vector<Op> Program::*;

  const Program& program() const { return best_.witness.program; }
  bool HasTime() const { return examiner_.cost() < last_cost_ && CpuTime() < deadline_; }

  // Runs `action`, and keeps what it finds if that is the same fault and `is_better`.
  template <class Action, class IsBetter>
  bool Attempt(Action action, IsBetter is_better) {
    try {
      action();
    } catch (Finding& finding) {
      if (finding.fault != best_.fault || !is_better(finding.witness)) return false;
      best_ = std::move(finding);
      return true;
    } catch (const Abandoned&) {
      return false;
    }
    return false;
  }

  // The old schedule may still work on the edited program; if not, a short search may find one that does.
  template <class Edit>
  bool TryEdit(Edit edit) {
    Case candidate = best_.witness;
    edit(candidate.program);
    if (candidate.program == program() || !HasTime()) return false;
    const auto is_edited = [&](const Case& found) { return found.program == candidate.program; };
    const std::uint64_t first_cost = examiner_.cost();
    if (Attempt([&] { examiner_.Replay(candidate); }, is_edited)) return true;
    if (candidate.program.concurrent.empty()) return false;
    const std::uint64_t last_cost =
        examiner_.cost() + std::max(kCandidateCost / slowdown_, 8 * (examiner_.cost() - first_cost));
    const auto search = [&] {
      examiner_.Open(candidate.program);
      while (examiner_.cost() < last_cost) {
        const auto strategy = random_.Among({RunUntilWordReturns, RunStarving, RunSomehow, RunSomehow, RunSomehow});
        (best_.fault == Fault::kLivelock ? RunPeriodically : strategy)(examiner_, random_);
      }
    };
    while (examiner_.cost() < last_cost && HasTime()) {
      if (Attempt(search, is_edited)) return true;
    }
    return false;
  }

  void DropOps(Part part) {
    for (std::size_t run = std::bit_ceil((program().*part).size()); run > 0; run /= 2) {
      for (std::size_t at = 0; at < (program().*part).size() && HasTime();) {
        const bool dropped = TryEdit([&](Program& p) {
          const std::span rest = std::span(p.*part).subspan(at);
          const auto first = (p.*part).begin() + static_cast<std::ptrdiff_t>(at);
          (p.*part).erase(first, first + static_cast<std::ptrdiff_t>(std::min(run, rest.size())));
        });
        if (!dropped) at += run;
      }
    }
  }

  void SimplifyOps(Part part) {
    for (std::size_t at = 0; at < (program().*part).size(); ++at) {
      const auto count = [&] { return (program().*part)[at].count; };
      TryEdit([&](Program& p) { (p.*part)[at].count = std::min(count(), 1U); });
      for (std::uint32_t less = std::bit_floor(count()); less > 0; less /= 2) {
        if (less < count()) TryEdit([&](Program& p) { (p.*part)[at].count -= less; });
      }
      if ((program().*part)[at].kind == Op::Kind::kChurn)
        TryEdit([&](Program& p) { (p.*part)[at].kind = Op::Kind::kAllocate; });
    }
    if (part != &Program::concurrent) return;
    // What need not overlap anything reads more easily as history.
    for (std::size_t at = 0; at < program().concurrent.size();) {
      const bool moved = TryEdit([&](Program& p) {
        p.before.push_back(p.concurrent[at]);
        p.concurrent.erase(p.concurrent.begin() + static_cast<std::ptrdiff_t>(at));
      });
      if (!moved) ++at;
    }
  }

  void MergeThread(std::uint8_t from) {
    for (std::uint8_t to = 0; to < from; ++to) {
      const bool merged = TryEdit([&](Program& p) {
        for (std::vector<Op>* ops : {&p.before, &p.concurrent, &p.after}) {
          for (Op& op : *ops) {
            if (op.thread == from) op.thread = to;
            if (op.owner == from) op.owner = to;
          }
        }
      });
      if (merged) return;
    }
  }

  void ReducePreemptions() {
    const auto is_shorter = [&](const Case& found) {
      return found.program == program() && found.schedule.size() < best_.witness.schedule.size();
    };
    for (unsigned preemptions = 0; preemptions <= 3 && best_.fault != Fault::kLivelock; ++preemptions) {
      const std::uint64_t last_cost = examiner_.cost() + 2 * kCandidateCost;
      const auto enumerate = [&] {
        examiner_.Open(program());
        RunExhaustively(examiner_, preemptions, [&] { return examiner_.cost() < last_cost; });
      };
      if (Attempt(enumerate, is_shorter)) return;
    }
    for (std::size_t run = std::bit_ceil(best_.witness.schedule.size()); run > 0; run /= 2) {
      for (std::size_t at = 0; at + run <= best_.witness.schedule.size() && HasTime();) {
        Case candidate = best_.witness;
        const auto first = candidate.schedule.begin() + static_cast<std::ptrdiff_t>(at);
        candidate.schedule.erase(first, first + static_cast<std::ptrdiff_t>(run));
        if (!Attempt([&] { examiner_.Replay(candidate); }, is_shorter)) at += run;
      }
    }
  }

  // The search let the waiting thread spin for a while before it ran it alone. That need not be shown twice.
  void DropSpinning() {
    Case candidate = best_.witness;
    if (candidate.schedule.empty() || candidate.schedule.back().thread != candidate.cycle.front().thread) return;
    for (std::uint64_t& count = candidate.schedule.back().count = 1; count < best_.witness.schedule.back().count;
         count *= 2) {
      if (Attempt([&] { examiner_.Replay(candidate); }, [&](const Case& found) { return found == candidate; })) return;
    }
  }

  Examiner& examiner_;
  Finding best_;
  Random random_{0};
  const std::uint64_t slowdown_ = machine.races.enabled() ? kSanitizerSlowdown : 1;
  std::uint64_t last_cost_ = examiner_.cost() + kShrinkCost / slowdown_;
  const std::chrono::nanoseconds deadline_ = CpuTime() + kShrinkTime;
};

}  // namespace

Finding Shrink(Examiner& examiner, Finding finding) { return Shrinker(examiner, std::move(finding)).Run(); }

}  // namespace heaphammer::check
