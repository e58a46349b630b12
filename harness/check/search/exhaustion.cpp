// Dynamic partial-order reduction with source sets and sleep sets (Abdulla et al., 2014).
#include "harness/check/search/exhaustion.h"

#include <bit>

#include "harness/check/machine/clock.h"
#include "harness/check/model/job.h"

namespace heaphammer::check {
namespace {

// A program with longer executions has too many of them to exhaust.
constexpr std::size_t kMaxSteps = 4096;

using Footprint = std::vector<Touch>;

bool Overlap(const Touch& a, const Touch& b) {
  return a.kind != Touch::Kind::kFollowsThread && b.kind != Touch::Kind::kFollowsThread &&
         a.address < b.address + b.bytes && b.address < a.address + a.bytes;
}

template <class Test>
bool AnyConflict(const Footprint& first, const Footprint& second, Test test) {
  return std::ranges::any_of(first, [&](const Touch& a) {
    return std::ranges::any_of(
        second, [&](const Touch& b) { return Overlap(a, b) && !(a.only_reads() && b.only_reads()) && test(a, b); });
  });
}

bool AreDependent(const Footprint& first, const Footprint& second) {
  return AnyConflict(first, second, [](const Touch& /*a*/, const Touch& /*b*/) { return true; });
}

// Two kinds of race are not worth reversing. A lock cannot move before the unlock that enabled it, only before that
// critical section's own lock. And a thread that waits for a mutex behaves as if it had arrived later.
bool IsHandover(const Touch& earlier, const Touch& later) {
  return earlier.kind == Touch::Kind::kUnlocks && later.kind == Touch::Kind::kLocks;
}
bool IsWorthReversing(const Touch& earlier, const Touch& later) {
  return earlier.kind != Touch::Kind::kWaitsToLock && !IsHandover(earlier, later);
}

bool Has(ThreadSet set, unsigned thread) { return (set >> thread & 1) != 0; }

// Follows one thread through steps that change nothing, to tell when it has come back to where it was.
class IdleLoop {
 public:
  enum class Round : std::uint8_t { kNone, kPlain, kWithChoice };

  void Clear() {
    states_.clear();
    touched_.clear();
    last_choice_ = 0;
  }

  bool IsDisturbedBy(const Footprint& footprint) const {
    return std::ranges::any_of(footprint, [&](const Touch& change) {
      return change.changes() && std::ranges::any_of(touched_, [&](const Touch& own) { return Overlap(change, own); });
    });
  }

  // Says whether the thread's latest step has completed a round, and whether the round had a choice.
  Round Add(unsigned thread, const Footprint& footprint, Choice choice) {
    if (std::ranges::any_of(footprint, &Touch::changes) || !Has(scheduler.runnable(), thread)) {
      Clear();
      return Round::kNone;
    }
    touched_.insert(touched_.end(), footprint.begin(), footprint.end());
    if (choice != 0) last_choice_ = states_.size();
    const std::uint64_t state = scheduler.HashStack(thread) + scheduler.fiber(thread).site;
    const auto earlier = std::ranges::find(states_.rbegin(), states_.rend(), state);
    const std::size_t after_earlier = states_.rend() - earlier;
    states_.push_back(state);
    return after_earlier == 0 ? Round::kNone : last_choice_ >= after_earlier ? Round::kWithChoice : Round::kPlain;
  }

 private:
  std::vector<std::uint64_t> states_;  // After each step.
  Footprint touched_;
  std::size_t last_choice_ = 0;  // The index of the latest step that made one.
};

// A state of the present execution, and the step that is taken from it.
struct Node {
  ThreadSet enabled;
  ThreadSet to_try;  // Its source set.
  ThreadSet asleep;  // Those whose next step has been tried already, here or before steps that it commutes with.
  std::array<Footprint, kThreads> next_steps;  // Of the threads that are asleep, and of `thread`.

  std::uint8_t thread;
  Choice choice;
  ChoiceSet untried_choices;
  IdleLoop::Round round;
  Clock clock;  // For each thread, 1 more than the depth of its latest step that this one depends on.

  const Footprint& footprint() const { return next_steps[thread]; }
};

class Exhauster {
 public:
  Exhauster(Execution& execution, ChoiceSet choices) : execution_(execution), choices_(choices) {}

  bool Run(const std::function<bool()>& may_go_on) {
    do {
      if (!may_go_on() || !RunExecution()) return false;
    } while (Backtrack());
    return true;
  }

 private:
  // Follows the path, whose last step is new, and extends it. Returns false if the program cannot be exhausted.
  bool RunExecution() {
    execution_.Begin({}, /*follows=*/(choices_ & kReorderings) != 0);
    clocks_ = {};
    for (IdleLoop& loop : loops_) loop.Clear();
    parked_ = spurious_events_ = 0;
    const std::size_t known = Excess(length_, 1);
    for (std::size_t depth = 0; const ThreadSet enabled = scheduler.runnable() & ~parked_; ++depth) {
      if (depth == kMaxSteps) return false;
      if (depth == length_ && !Extend(enabled)) return true;
      if (path_[depth].enabled != enabled) return false;
      TakeStep(depth, /*is_new=*/depth >= known);
      // A round that only read stale values or failed spuriously leads to nothing that its absence does not.
      if (path_[depth].round == IdleLoop::Round::kWithChoice) return true;
    }
    // This finds the deadlock if there is one. If a parked thread makes progress after all, it was not idle.
    const bool must_deadlock = parked_ != 0 && machine.exit_step == 0;
    execution_.Conclude();
    return !must_deadlock;
  }

  // Returns false if every thread that could run is asleep.
  bool Extend(ThreadSet enabled) {
    if (path_.size() == length_) path_.emplace_back();
    Node& node = path_[length_];
    node.asleep = 0;
    unsigned previous = kMainThread;
    if (length_ > 0) {
      const Node& parent = path_[length_ - 1];
      previous = parent.thread;
      for (ThreadSet rest = parent.asleep; rest != 0; rest &= rest - 1) {
        const unsigned sleeper = std::countr_zero(rest);
        if (AreDependent(parent.next_steps[sleeper], parent.footprint())) continue;
        node.asleep |= 1U << sleeper;
        node.next_steps[sleeper] = parent.next_steps[sleeper];
      }
    }
    const ThreadSet awake = enabled & ~node.asleep;
    if (awake == 0) return false;
    node.enabled = enabled;
    node.to_try = 1U << (Has(awake, previous) ? previous : std::countr_zero(awake));
    TurnTo(node, node.to_try);
    ++length_;
    return true;
  }

  static void TurnTo(Node& node, ThreadSet threads) {
    node.thread = static_cast<std::uint8_t>(std::countr_zero(threads));
    node.choice = 0;
    node.untried_choices = 0;
    node.next_steps[node.thread].clear();
  }

  void TakeStep(std::size_t depth, bool is_new) {
    Node& node = path_[depth];
    const bool lists = is_new && node.choice == 0;
    const bool may_be_spurious = spurious_events_ < kExhaustedSpuriousEvents;
    chooser.List(lists ? choices_ & (may_be_spurious ? kAllChoices : kReorderings) : 0);
    chooser.offered = 0;
    machine.touches.clear();
    const ThreadSet were_runnable = scheduler.runnable();
    execution_.Follow(std::array{Segment{node.thread, 1, kNoSite, node.choice}});
    if (node.choice > kMaxReordering) ++spurious_events_;
    const Footprint& touches = machine.touches;

    // What stacks hold beside the threads' state can differ between executions, so a step keeps its first verdict.
    const IdleLoop::Round round = loops_[node.thread].Add(node.thread, touches, node.choice);
    if (is_new) {
      node.round = round;
      if (lists) node.untried_choices = chooser.offered;
      // All the choices of a step sleep as one, so its footprint covers them all.
      std::ranges::copy_if(touches, std::back_inserter(node.next_steps[node.thread]),
                           [](const Touch& touch) { return touch.bytes != 0; });
      FindRaces(depth);
    }
    clocks_[node.thread] = node.clock;
    if (node.round == IdleLoop::Round::kPlain) parked_ |= 1U << node.thread;

    ThreadSet woken = scheduler.runnable() & ~were_runnable;
    for (ThreadSet rest = scheduler.runnable() & ~(1U << node.thread); rest != 0; rest &= rest - 1) {
      const unsigned other = std::countr_zero(rest);
      if (!loops_[other].IsDisturbedBy(touches)) continue;
      loops_[other].Clear();
      woken |= parked_ & 1U << other;
    }
    parked_ &= ~woken;
    for (; woken != 0; woken &= woken - 1) clocks_[std::countr_zero(woken)].Join(node.clock);
  }

  // Gives the new step its clock. For each step that it could have come before, it sees that the other order is tried.
  void FindRaces(std::size_t depth) {
    Node& node = path_[depth];
    node.clock = clocks_[node.thread];
    node.clock[node.thread] = static_cast<std::uint32_t>(depth + 1);
    for (const Touch& touch : node.footprint()) {
      if (touch.kind == Touch::Kind::kFollowsThread) node.clock.Join(clocks_[touch.address]);
    }
    races_.clear();
    Clock handed_over = {};
    for (std::size_t earlier = depth; earlier-- > 0;) {
      if (Precedes(earlier, node)) continue;
      if (AnyConflict(path_[earlier].footprint(), node.footprint(), IsWorthReversing)) {
        races_.push_back(earlier);
        node.clock.Join(path_[earlier].clock);
      } else if (AnyConflict(path_[earlier].footprint(), node.footprint(), IsHandover)) {
        handed_over.Join(path_[earlier].clock);
      }
    }
    for (const std::size_t earlier : races_) {
      const ThreadSet starters = StartersOfReversal(earlier, depth);
      Node& origin = path_[earlier];
      if ((starters & origin.to_try) != 0) continue;
      origin.to_try |= Has(starters, node.thread) ? 1U << node.thread : starters & -starters;
    }
    node.clock.Join(handed_over);
  }

  bool Precedes(std::size_t depth, const Node& later) const { return later.clock[path_[depth].thread] > depth; }

  // The threads that can go first among the steps that do not depend on `earlier`, followed by `later`.
  ThreadSet StartersOfReversal(std::size_t earlier, std::size_t later) const {
    ThreadSet seen = 0, starters = 0;
    std::array<std::size_t, kThreads> first_steps{};
    for (std::size_t depth = earlier + 1; depth <= later; ++depth) {
      const Node& node = path_[depth];
      if (Has(seen, node.thread) || (depth != later && Precedes(earlier, node))) continue;
      bool is_starter = true;
      for (ThreadSet rest = seen; rest != 0; rest &= rest - 1) {
        is_starter &= !Precedes(first_steps[std::countr_zero(rest)], node);
      }
      if (is_starter) starters |= 1U << node.thread;
      seen |= 1U << node.thread;
      first_steps[node.thread] = depth;
    }
    return starters;
  }

  // Changes the path's last step that has an alternative. Returns false when none has.
  bool Backtrack() {
    for (; length_ > 0; --length_) {
      Node& node = path_[length_ - 1];
      if (node.untried_choices != 0) {
        node.choice = static_cast<Choice>(std::countr_zero(node.untried_choices));
        node.untried_choices &= node.untried_choices - 1;
        return true;
      }
      node.asleep |= 1U << node.thread;
      if (const ThreadSet rest = node.to_try & node.enabled & ~node.asleep; rest != 0) {
        TurnTo(node, rest);
        return true;
      }
    }
    return false;
  }

  Execution& execution_;
  const ChoiceSet choices_;
  std::vector<Node> path_;  // Those past `length_` are kept for their memory.
  std::size_t length_ = 0;
  std::vector<std::size_t> races_;

  // Of the present execution.
  std::array<Clock, kThreads> clocks_{};
  std::array<IdleLoop, kThreads> loops_;
  ThreadSet parked_ = 0;  // They are in an idle loop, and wait for a change to what it reads.
  unsigned spurious_events_ = 0;
};

}  // namespace

bool Exhaust(Execution& execution, const std::function<bool()>& may_go_on) {
  struct Listing {
    Listing() { machine.ListTouches(scheduler.clears_stacks = true); }
    ~Listing() { machine.ListTouches(scheduler.clears_stacks = false); }
  } const listing;

  // The first pass tries only interleavings. Later ones add spurious events and then reorderings, if the program has
  // any.
  chooser.met = 0;
  for (ChoiceSet choices = 0; Exhauster(execution, choices).Run(may_go_on);) {
    const ChoiceSet untried = chooser.met & ~choices;
    if (untried == 0) return !machine.HasLeftOutcomesOut();
    choices |= (untried & ~kReorderings) != 0 ? ~kReorderings : kReorderings;
  }
  return false;
}

}  // namespace heaphammer::check
