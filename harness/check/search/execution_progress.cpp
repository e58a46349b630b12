// The part of Execution that tells a thread that will never finish from one that is only slow.
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "harness/check/machine/signals.h"
#include "harness/check/search/execution.h"

namespace heaphammer::check {
namespace {

constexpr std::uint64_t kStudiedSteps = std::uint64_t{1} << 17;
constexpr std::uint64_t kShownRounds = 12;
constexpr std::size_t kMostStates = 4096;
constexpr std::uint64_t kLastRounds = 256;
constexpr std::uint64_t kMostStepsInSegment = 4096;
// For loops whose steps are few and slow, as with long back-off.
constexpr std::chrono::seconds kProofTime{3};

// Brent's method, over the registers and stacks of the moving threads and all memory. Each comparison starts with what
// is cheapest to compute.
class RepeatFinder {
 public:
  explicit RepeatFinder(std::span<const Segment> cycle) : cycle_(cycle) {}

  bool HasRepeated() {
    ++rounds_;
    if (std::has_single_bit(rounds_) && rounds_ >= 8) {
      anchor_ = {Places(), Stacks()};
      memories_.clear();
      return false;
    }
    if (memories_.size() == kMostMemories || Places() != anchor_[0] || Stacks() != anchor_[1]) return false;
    const std::optional<std::uint64_t> memory = machine.HashMemory();
    if (!memory) return false;
    if (std::ranges::count(memories_, *memory) > 0) return true;
    memories_.push_back(*memory);
    return false;
  }

 private:
  static constexpr std::size_t kMostMemories = 4;

  std::uint64_t Places() const {
    std::uint64_t hash = 0;
    for (const Segment& segment : cycle_)
      hash = hash * 31 + scheduler.fiber(segment.thread).site + scheduler.fiber(segment.thread).target;
    return hash;
  }
  std::uint64_t Stacks() const {
    std::uint64_t hash = 0;
    for (const Segment& segment : cycle_) hash = hash * 31 + scheduler.HashStack(segment.thread);
    return hash;
  }

  std::span<const Segment> cycle_;
  std::uint64_t rounds_ = 0;
  std::array<std::uint64_t, 2> anchor_{};
  std::vector<std::uint64_t> memories_;  // The hash of memory each time that the sites and stacks matched the anchor.
};

}  // namespace

// Returns whether the threads are still within the same calls.
bool Execution::RunRound(std::span<const Segment> cycle, std::uint64_t steps_if_alone) {
  for (const Segment& segment : cycle) {
    if ((scheduler.runnable() >> segment.thread & 1) == 0) return false;
    Limits limits = cycle.size() == 1 ? Limits{.steps = steps_if_alone} : LimitsOf(segment);
    if (cycle.size() > 1) limits.steps = std::min(limits.steps, kMostStepsInSegment);
    limits.at_call_end = true;
    const std::uint64_t calls = scheduler.fiber(segment.thread).calls;
    Stop stop = Step(segment.thread, limits);
    if (stop == Stop::kWatched) machine.Watch(0, 0);
    if (stop >= Stop::kBlocked || scheduler.fiber(segment.thread).calls != calls || limits.arrivals != 0) return false;
  }
  return true;
}

Execution::Loop Execution::ClassifyLoop(std::span<const Segment> cycle, std::uint64_t most_steps) {
  const std::uint64_t first_step = scheduler.steps();
  const auto steps = [&] { return loop_steps_ = scheduler.steps() - first_step; };
  const Unlogged unlogged;
  // Stores become visible in the end, and spurious failures are finite.
  chooser.SetBias({});

  std::unordered_set<Address> addresses;
  RepeatFinder finder(cycle);
  for (std::uint64_t round = 0; steps() < std::min(most_steps, kStudiedSteps); ++round) {
    if (round == kShownRounds) Unlogged::Begin();
    if (!RunRound(cycle, 1)) return Loop::kEnds;
    overhead_ += 4;
    if (finder.HasRepeated()) return Loop::kRepeats;
    for (const Segment& segment : cycle) addresses.insert(scheduler.fiber(segment.thread).target);
  }

  const auto deadline = CpuTime() + kProofTime;
  for (std::uint64_t next_look = 0; steps() < most_steps;) {
    if (!RunRound(cycle, 1 << 12)) return Loop::kEnds;
    if (steps() < next_look) continue;
    if (CpuTime() > deadline) break;
    next_look = steps() + (1 << 16);
  }

  for (std::uint64_t round = 0; round < kLastRounds; ++round) {
    if (!RunRound(cycle, 1)) return Loop::kEnds;
    for (const Segment& segment : cycle) {
      if (!addresses.contains(scheduler.fiber(segment.thread).target)) return Loop::kScans;
    }
  }
  return Loop::kCounts;
}

Execution::Loop Execution::ClassifySoloLoop(unsigned thread, std::uint64_t most_steps) {
  const Segment alone = {static_cast<std::uint8_t>(thread)};
  return ClassifyLoop({&alone, 1}, most_steps);
}

std::string Execution::Evidence(Loop loop) const {
  if (loop == Loop::kRepeats) return "registers, stack and memory return to the very same state";
  return fmt::format("only counters change, over {} steps on the same addresses", loop_steps_);
}

void Execution::GiveUp() {
  ++undecided_;
  throw Abandoned();
}

void Execution::TestCycle(std::span<const Segment> cycle) {
  Case witness = {.schedule = case_.schedule, .cycle = {cycle.begin(), cycle.end()}};
  const bool alone = cycle.size() == 1;
  if (!alone) {
    // The cycle stands for its segments, which could be millions. The execution therefore ends with it.
    recording_ = false;
    case_.cycle = witness.cycle;
  }
  event_log.Remark(alone ? "every other thread stays stopped" : "the cycle begins");
  const Loop loop = ClassifyLoop(cycle, alone ? proof_steps : proof_steps / 2);
  const bool counts =
      std::ranges::all_of(cycle, [](const Segment& segment) { return scheduler.fiber(segment.thread).must_progress; });
  if (loop == Loop::kEnds || !counts) {
    if (alone) return;
    throw Abandoned();
  }
  if (loop == Loop::kScans) GiveUp();

  event_log.Remark("and so on for ever");
  Finding finding =
      alone ? MakeFinding(Fault::kBlocking, fmt::format("{} spins for as long as the other threads are stopped: {}",
                                                        ThreadName(cycle[0].thread), Evidence(loop)))
            : MakeFinding(
                  Fault::kLivelock,
                  fmt::format("running threads make each other retry, and no call ever returns: {}", Evidence(loop)));
  // Its place is the first site of the loop, wherever in the loop the thread happens to stand.
  const Fiber& fiber = scheduler.fiber(cycle[0].thread);
  const Unlogged unlogged;
  Unlogged::Begin();
  latest_wait_ = {machine.CanonicalSite(fiber.site)};
  for (std::uint64_t round = 0; round < kLastRounds && RunRound(cycle, 1); ++round)
    latest_wait_.push_back(machine.CanonicalSite(fiber.site));
  finding.site = std::ranges::min(latest_wait_);
  finding.call = fiber.call;
  finding.witness.schedule = std::move(witness.schedule);
  finding.witness.cycle = std::move(witness.cycle);
  throw finding;
}

// Every unfinished thread is blocked or seems to wait. Runs the waiting ones until one makes progress, or reports a
// deadlock.
void Execution::RunWaitingThreads() {
  const ThreadSet waiting = std::exchange(waiting_, 0) & scheduler.runnable();
  if (waiting == 0) FailDeadlocked(scheduler.unfinished(), Loop::kEnds);
  const std::size_t segments = case_.schedule.size();
  const Segment last_segment = segments > 0 ? case_.schedule.back() : Segment{};
  const std::size_t events = event_log.events.size();
  std::uint64_t changes = machine.changes();
  const auto made_progress = [&] {
    if (scheduler.runnable() != waiting) return true;
    if (has_calls_ || std::exchange(changes, machine.changes()) == machine.changes() || !IsNewState()) return false;
    if (states_.size() > kMostStates) GiveUp();
    return true;
  };

  // Threads that back off from each other make progress only if their steps are mixed.
  Random random(0);
  for (unsigned turn = 0; turn < 512 && std::popcount(waiting) > 1; ++turn) {
    const Segment segment = {random.BitOf(waiting)};
    if (!RunRound({&segment, 1}, random.Scaled(4)) || scheduler.runnable() != waiting) return;
  }
  if (made_progress()) return;
  // Any of them may be in a long wait or scan that ends by itself, and what one does may free an earlier one.
  Loop loop = Loop::kRepeats;
  for (const std::uint64_t most : {proof_steps >> 12, proof_steps >> 6, proof_steps, proof_steps >> 6}) {
    for (ThreadSet rest = waiting; rest != 0; rest &= rest - 1) {
      const Loop own = ClassifySoloLoop(std::countr_zero(rest), most);
      if (own == Loop::kEnds || made_progress()) return;
      if (most == proof_steps) loop = std::max(loop, own);
    }
  }

  // A replay gets here again from where the waiting began.
  case_.schedule.resize(segments);
  if (segments > 0) case_.schedule.back() = last_segment;
  event_log.events.resize(std::min(events, event_log.events.size()), {Event::Kind::kRemark});
  loop_steps_ = proof_steps;
  FailDeadlocked(scheduler.unfinished(), loop);
}

void Execution::FailDeadlocked(ThreadSet fibers, Loop loop) {
  if (loop == Loop::kScans) GiveUp();
  std::vector<std::string> parts;
  const Fiber* first = nullptr;
  for (; fibers != 0; fibers &= fibers - 1) {
    const Fiber& fiber = scheduler.fiber(std::countr_zero(fibers));
    const bool is_blocked = (scheduler.runnable() >> fiber.index & 1) == 0;
    const unsigned joined = scheduler.ThreadOfPointer(fiber.target);
    parts.push_back(is_blocked ? fmt::format("{} waits for {}", ThreadName(fiber.thread),
                                             joined != kThreads ? ThreadName(joined) : NameOf(fiber.target))
                               : fmt::format("{} loops for ever", ThreadName(fiber.thread)));
    if (first == nullptr) first = &fiber;
  }
  Finding finding = MakeFinding(Fault::kDeadlock, fmt::format("no thread can finish: {}{}", fmt::join(parts, "; "),
                                                              loop == Loop::kEnds ? "" : " (" + Evidence(loop) + ")"));
  finding.site = machine.CanonicalSite(first->site);
  finding.call = first->call;
  if (first->has_forked) {
    // The cause is the same at every lock: no handler of pthread_atfork takes it.
    finding.message = "in the child of a fork, " + finding.message;
    finding.site = kNoSite;
    finding.call = "fork";
  }
  throw finding;
}

}  // namespace heaphammer::check
