#include "harness/check/worker/shrink.h"

#include <algorithm>

#include "harness/check/machine/signals.h"
#include "harness/check/search/enumeration.h"
#include "harness/check/search/strategies.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kShrinkCost = 40'000'000;
constexpr std::uint64_t kCandidateCost = 150'000;
// Looking for the same fault without reorderings or spurious events may cost this much each time.
constexpr std::uint64_t kPlainerCauseCost = 3'000'000;

void UseOneWordBlocks(Program& program) {
  program.drain_bytes = std::min(program.drain_bytes, kWordBytes);
  for (std::vector<Op>* ops : {&program.before, &program.concurrent, &program.after}) {
    for (Op& op : *ops) op.bytes = std::min(op.bytes, kWordBytes);
  }
}

class Shrinker {
 public:
  Shrinker(Execution& execution, const Job& job)
      : execution_(execution), best_(job.finding), keeps_place_(job.keeps_going), time_(job.milliseconds) {
    machine.Suppress(best_.witness.suppressed);
    if (keeps_place_) execution.only_wait = best_.site;
    execution.judges_blocking = best_.fault == Fault::kBlocking;
    execution.proof_steps = 1 << 14;
    SetHangLimit(std::chrono::milliseconds(60));
  }

  Finding Run() {
    FindPlainerCause();
    if (machine.image().kind != SubjectKind::kProgram) ShrinkProgram();
    last_cost_ = execution_.cost() + 2 * kPlainerCauseCost + 20 * kCandidateCost;
    deadline_ = CpuTime() + time_ / 2;
    FindPlainerCause();
    ReducePreemptions();
    DropChoices();
    if (best_.witness.cycle.size() == 1) DropSpinning();
    return best_;
  }

 private:
  using Part = std::vector<Op> Program::*;

  void ShrinkProgram() {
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
      for (std::uint8_t from = 1; from < kClientThreads; ++from) MergeThread(from);
      while (machine.image().kind == SubjectKind::kPlugin && program().region_bytes > kPageBytes &&
             TryEdit([](Program& p) { p.region_bytes = AlignUp(p.region_bytes / 2, kPageBytes); })) {
      }
    }
  }

  // Takes away each kind of choice that the fault can do without. Later searches then use only those that are left.
  void FindPlainerCause() {
    for (const ChoiceSet kind : {kReorderings, kSpuriousEvents, kAlternatives}) {
      chooser.allowed = UsedChoices() & ~kind;
      if (!best_.witness.Uses(kind)) continue;
      Case candidate = best_.witness;
      for (Segment& segment : candidate.schedule) segment.choice = IsAmong(segment.choice, kind) ? 0 : segment.choice;
      Refind(candidate, kPlainerCauseCost);
    }
    chooser.allowed = UsedChoices();
  }

  ChoiceSet UsedChoices() const {
    ChoiceSet used = 0;
    for (const ChoiceSet kind : {kReorderings, kSpuriousEvents, kAlternatives})
      used |= best_.witness.Uses(kind) ? kind : 0;
    return used;
  }

  void DropChoices() {
    for (std::size_t at = best_.witness.schedule.size(); at-- > 0 && HasTime();) {
      if (at >= best_.witness.schedule.size() || best_.witness.schedule[at].choice == 0) continue;
      Case candidate = best_.witness;
      candidate.schedule[at].choice = 0;
      Attempt([&] { execution_.Replay(candidate); }, [&](const Case& found) { return found.program == program(); });
    }
  }

  const Program& program() const { return best_.witness.program; }
  bool HasTime() const { return execution_.cost() < last_cost_ && CpuTime() < deadline_; }

  // Runs `action`, and keeps what it finds if that is the same fault and `is_better`.
  template <class Action, class IsBetter>
  bool Attempt(Action action, IsBetter is_better) {
    try {
      action();
    } catch (Finding& finding) {
      const bool is_same = keeps_place_ ? finding.identity() == best_.identity() : finding.fault == best_.fault;
      if (!is_same || !is_better(finding.witness)) return false;
      best_ = std::move(finding);
      return true;
    } catch (const Abandoned&) {
      return false;
    }
    return false;
  }

  template <class Edit>
  bool TryEdit(Edit edit) {
    Case candidate = best_.witness;
    edit(candidate.program);
    if (candidate.program == program() || !HasTime()) return false;
    return Refind(candidate, kCandidateCost);
  }

  // The candidate's schedule may work as it is. If not, a short search may find one that does.
  bool Refind(const Case& candidate, std::uint64_t cost) {
    const auto is_edited = [&](const Case& found) { return found.program == candidate.program; };
    const std::uint64_t first_cost = execution_.cost();
    if (Attempt([&] { execution_.Replay(candidate); }, is_edited)) return true;
    const bool has_calls = machine.image().kind != SubjectKind::kProgram;
    if (has_calls && candidate.program.concurrent.empty()) return false;
    const std::uint64_t last_cost = execution_.cost() + std::max(cost, 8 * (execution_.cost() - first_cost));
    const auto search = [&] {
      execution_.Open(candidate.program);
      while (execution_.cost() < last_cost) {
        const Strategy strategy = best_.fault == Fault::kLivelock   ? RunPeriodically
                                  : !has_calls || !random_.OneIn(3) ? RunAnyStrategy
                                                                    : random_.Among({RunUntilWordReturns, RunStarving});
        Sample(execution_, random_, strategy,
               std::span(candidate.schedule).first(random_.OneIn(3) ? candidate.schedule.size() : 0));
      }
    };
    while (execution_.cost() < last_cost && HasTime()) {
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
      TryEdit([&](Program& p) { (p.*part)[at].variant = 0; });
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
    for (unsigned preemptions = 0; preemptions <= 3 && best_.fault != Fault::kLivelock && UsedChoices() == 0;
         ++preemptions) {
      const std::uint64_t last_cost = execution_.cost() + 2 * kCandidateCost;
      const auto enumerate = [&] {
        execution_.Open(program());
        Enumerate(execution_, preemptions, [&] { return execution_.cost() < last_cost; });
      };
      if (Attempt(enumerate, is_shorter)) return;
    }
    for (std::size_t run = std::bit_ceil(best_.witness.schedule.size()); run > 0; run /= 2) {
      for (std::size_t at = 0; at + run <= best_.witness.schedule.size() && HasTime();) {
        Case candidate = best_.witness;
        const auto first = candidate.schedule.begin() + static_cast<std::ptrdiff_t>(at);
        candidate.schedule.erase(first, first + static_cast<std::ptrdiff_t>(run));
        if (!Attempt([&] { execution_.Replay(candidate); }, is_shorter)) at += run;
      }
    }
    JoinSegments(is_shorter);
  }

  // Moves a segment up to the same thread's one before it, or that one down to it.
  template <class IsShorter>
  void JoinSegments(IsShorter is_shorter) {
    for (std::size_t at = 0; at < best_.witness.schedule.size() && HasTime(); ++at) {
      for (const bool moves_up : {true, false}) {
        Case candidate = best_.witness;
        const auto first = candidate.schedule.begin() + static_cast<std::ptrdiff_t>(at);
        const auto next = std::ranges::find(first + 1, candidate.schedule.end(), first->thread, &Segment::thread);
        if (next == candidate.schedule.end() || next == first + 1) break;
        moves_up ? std::rotate(first + 1, next, next + 1) : std::rotate(first, first + 1, next);
        if (!Attempt([&] { execution_.Replay(candidate); }, is_shorter)) continue;
        --at;
        break;
      }
    }
  }

  // The search let the waiting thread spin for a while before it ran it alone. That need not be shown twice.
  void DropSpinning() {
    Case candidate = best_.witness;
    if (candidate.schedule.empty() || candidate.schedule.back().thread != candidate.cycle.front().thread) return;
    for (std::uint64_t& count = candidate.schedule.back().count = 1; count < best_.witness.schedule.back().count;
         count *= 2) {
      if (Attempt([&] { execution_.Replay(candidate); }, [&](const Case& found) { return found == candidate; })) return;
    }
  }

  Execution& execution_;
  Finding best_;
  const bool keeps_place_;
  const std::chrono::milliseconds time_;
  Random random_{0};
  std::uint64_t last_cost_ = execution_.cost() + kShrinkCost;
  std::chrono::nanoseconds deadline_ = CpuTime() + time_;
};

}  // namespace

Finding Shrink(Execution& execution, const Job& job) { return Shrinker(execution, job).Run(); }

}  // namespace heaphammer::check
