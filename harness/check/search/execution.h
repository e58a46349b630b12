// Runs one program under one schedule after another.
#pragma once

#include <set>
#include <span>
#include <unordered_set>

#include "harness/check/machine/machine.h"
#include "harness/check/search/client.h"

namespace heaphammer::check {

// Ends an execution that has found nothing and cannot usefully go on. Anything that runs the subject may throw this or
// a Finding.
struct Abandoned {};

// After Open, each execution is a Begin, any number of segments, and a Conclude. A fault is thrown as a Finding.
class Execution {
 public:
  // A cycle whose state does not repeat exactly, because it counts its rounds, must last this many steps.
  static constexpr std::uint64_t kProofSteps = std::uint64_t{1} << 26;

  // The machine has been started.
  explicit Execution(Client& client);
  virtual ~Execution() = default;

  // Runs the program's history, and takes the checkpoint from which each execution starts.
  virtual void Open(const Program& program);
  // Replaces the concurrent operations, with no need to open again.
  void Continue(std::vector<Op> concurrent);
  // `follows` says that segments will be given whose choices may be reorderings.
  void Begin(const Bias& bias = {}, bool follows = false);

  // The threads that can run and do not seem to be waiting.
  ThreadSet Ready() const { return scheduler.runnable() & ~waiting_; }
  // As Ready, but if all are waiting it first runs them until one makes progress. Returns 0 at the end.
  [[gnu::always_inline]] ThreadSet AwaitReady() {
    const ThreadSet ready = Ready();
    return machine.exit_step == 0 && (ready != 0 || scheduler.unfinished() == 0) ? ready : AwaitReadySlowly();
  }

  // Runs a segment of a ready thread, which ends early if the thread blocks or seems to wait.
  Stop Advance(const Segment& segment);
  // Runs segments exactly, skipping those of threads that cannot run.
  void Follow(std::span<const Segment> schedule);
  // Repeats the segments, or runs a single thread alone, until a call returns. If none does, throws the witness.
  void TestCycle(std::span<const Segment> cycle);

  // Runs all that is left, and judges the outcome.
  virtual void Conclude();

  // Runs the whole of a case.
  void Replay(const Case& wanted);

  const Program& program() const { return case_.program; }
  const std::vector<Segment>& schedule() const { return case_.schedule; }
  // The sites that this program's concurrent part has reached so far, and the steps that it last took.
  const std::vector<Site>& sites() const { return sites_; }
  std::uint64_t length() const { return length_; }
  // The scheduler's count when this execution began.
  std::uint64_t first_step() const { return first_step_; }

  // Work done, in the units of Machine::cost.
  std::uint64_t cost() const { return machine.cost() + overhead_; }
  std::uint64_t schedules() const { return schedules_; }
  std::uint64_t undecided() const { return undecided_; }
  // How many sites have turned out to wait for long. Later segments end at such a site, so each one changes the tree of
  // schedules.
  std::uint64_t long_waits() const { return long_waits_; }

  // Stops reporting waits at the place where blocking was last found.
  void TolerateLatestWait();
  // Each such place, with each call that has since waited there.
  const std::set<std::pair<Site, std::string_view>>& waiting_calls() const { return waiting_calls_; }

  bool judges_blocking = false;
  Site only_wait = kNoSite;    // If set, blocking is reported only at this site.
  bool is_repeatable = false;  // Leave nothing to chance, so that the same segments always end in the same places.
  std::uint64_t proof_steps = kProofSteps;

 protected:
  // A Finding about the execution so far.
  Finding MakeFinding(Fault fault, std::string message) const;

 private:
  // The result of repeating a cycle of segments.
  enum class Loop : std::uint8_t {
    kEnds,     // A call returned, or a thread blocked.
    kRepeats,  // The whole state recurred, so the loop is endless.
    kCounts,   // It ran to the limit on the same addresses, as a spin loop with a counter does.
    kScans,    // It ran to the limit on ever new addresses, so it may be a long scan.
  };

  template <class Body>
  void RunAlone(Body body);
  [[gnu::always_inline]] Stop Step(unsigned thread, Limits& limits);
  [[gnu::always_inline]] void Extend(unsigned thread, std::uint64_t steps) {
    std::vector<Segment>& segments = case_.schedule;
    if (segments.empty() || segments.back().thread != thread) {
      Segment& segment = segments.emplace_back();
      segment.thread = static_cast<std::uint8_t>(thread);
      segment.count = steps;
    } else {
      segments.back().count += steps;
    }
  }
  void RecordChoices(unsigned thread, std::uint64_t first_step);
  void ThrowIfFinding(unsigned thread, Stop stop);
  bool IsProgressJudged(const Fiber& fiber) const;
  void NoteToleratedWait(const Fiber& fiber);
  Stop FinishSpinningSegment(unsigned thread, Limits limits, std::uint64_t changes);
  Stop RunThroughSpin(unsigned thread, Limits& limits);
  ThreadSet AwaitReadySlowly();
  bool IsNewState();

  void RunWaitingThreads();
  bool RunRound(std::span<const Segment> cycle, std::uint64_t steps_if_alone);
  Loop ClassifyLoop(std::span<const Segment> cycle, std::uint64_t most_steps);
  Loop ClassifySoloLoop(unsigned thread, std::uint64_t most_steps);
  std::string Evidence(Loop loop) const;
  [[noreturn]] void GiveUp();
  [[noreturn]] void FailDeadlocked(ThreadSet fibers, Loop loop);

  Client& client_;
  const bool has_calls_;
  Case case_;
  bool recording_ = false;
  ThreadSet threads_ = 0;
  ThreadSet waiting_ = 0;
  ThreadSet have_waited_ = 0;
  std::array<std::uint64_t, kThreads> waited_in_call_{};
  std::unordered_set<std::uint64_t> states_;  // Hashes of memory, taken whenever a program's thread began to wait.

  std::vector<Site> sites_;
  std::uint64_t first_step_ = 0;
  std::uint64_t length_ = 0;
  std::uint64_t loop_steps_ = 0;

  // The longest wait seen at each site, outside and inside the calls that must progress.
  std::vector<std::array<std::uint64_t, 2>> longest_wait_;
  std::vector<Site> latest_wait_;      // The sites of the loop or lock in the latest finding of blocking.
  std::vector<Site> tolerated_waits_;  // By site: the place of the finding that covers a wait there.
  std::set<std::pair<Site, std::string_view>> waiting_calls_;
  Random chance_{0};

  std::uint64_t overhead_ = 0;
  std::uint64_t schedules_ = 0;
  std::uint64_t undecided_ = 0;
  std::uint64_t long_waits_ = 0;
};

[[gnu::always_inline]] inline Stop Execution::Step(unsigned thread, Limits& limits) {
  const std::uint64_t first_step = scheduler.steps();
  const Stop stop = machine.Run(thread, limits);
  overhead_ += 2;
  if (!chooser.choices_made.empty()) {
    RecordChoices(thread, first_step);
  } else if (recording_) {
    Extend(thread, scheduler.steps() - first_step);
  }
  if (stop == Stop::kFault || stop == Stop::kBlocked) ThrowIfFinding(thread, stop);
  return stop;
}

[[gnu::always_inline]] inline Stop Execution::Advance(const Segment& segment) {
  constexpr std::size_t kMaxSegments = std::size_t{1} << 18;
  if (case_.schedule.size() > kMaxSegments) GiveUp();
  const std::uint64_t changes = machine.changes();
  Limits limits = LimitsOf(segment);
  limits.at_spin = true;
  const Stop stop = Step(segment.thread, limits);
  if (stop == Stop::kSpinning) [[unlikely]] {
    return FinishSpinningSegment(segment.thread, limits, changes);
  }
  waiting_ = 0;
  return stop;
}

}  // namespace heaphammer::check
