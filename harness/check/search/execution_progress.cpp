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
constexpr std::uint64_t kLastRounds = 256;
constexpr std::uint64_t kMostStepsInLeg = 4096;
// For loops whose steps are few and slow, as with long back-off.
constexpr std::chrono::seconds kProofTime{3};

// Brent's method, over the registers and stacks of the moving threads and all memory. Each comparison starts with what
// is cheapest to compute.
class RepeatFinder {
 public:
  explicit RepeatFinder(std::span<const Leg> cycle) : cycle_(cycle) {}

  bool HasRepeated() {
    ++rounds_;
    if (std::has_single_bit(rounds_) && rounds_ >= 8) {
      anchor_ = {Places(), Stacks()};
      memories_.clear();
      return false;
    }
    if (memories_.size() == kMostMemories || Places() != anchor_[0] || Stacks() != anchor_[1]) return false;
    if (machine.space.changed_pages() > kMostHashedPages) return false;
    const std::uint64_t memory = machine.space.Hash();
    if (std::ranges::count(memories_, memory) > 0) return true;
    memories_.push_back(memory);
    return false;
  }

 private:
  static constexpr std::size_t kMostMemories = 4;
  static constexpr std::size_t kMostHashedPages = 256;

  std::uint64_t Places() const {
    std::uint64_t hash = 0;
    for (const Leg& leg : cycle_)
      hash = hash * 31 + machine.fibers[leg.thread].code + machine.fibers[leg.thread].target;
    return hash;
  }
  std::uint64_t Stacks() const {
    std::uint64_t hash = 0;
    for (const Leg& leg : cycle_) hash = hash * 31 + machine.HashStack(leg.thread);
    return hash;
  }

  std::span<const Leg> cycle_;
  std::uint64_t rounds_ = 0;
  std::array<std::uint64_t, 2> anchor_{};
  std::vector<std::uint64_t> memories_;  // As they were each time that the anchor came round.
};

// Turns tracing off, for the rest of a scope.
class Untraced {
 public:
  ~Untraced() { machine.tracing = was_tracing_; }
  static void Begin() { machine.tracing = false; }

 private:
  bool was_tracing_ = machine.tracing;
};

}  // namespace

// Returns whether the threads are still within the same calls.
bool Execution::RunRound(std::span<const Leg> cycle, std::uint64_t steps_if_alone) {
  for (const Leg& leg : cycle) {
    if (machine.fibers[leg.thread].state != Fiber::State::kRunnable) return false;
    Limits limits = cycle.size() == 1 ? Limits{.steps = steps_if_alone} : LimitsOf(leg);
    if (cycle.size() > 1) limits.steps = std::min(limits.steps, kMostStepsInLeg);
    limits.at_call_end = true;
    const std::uint64_t calls = machine.fibers[leg.thread].calls;
    Stop stop = Step(leg.thread, limits);
    if (stop == Stop::kWatched) machine.Watch(0, 0);
    if (stop >= Stop::kBlocked || machine.fibers[leg.thread].calls != calls || limits.arrivals != 0) return false;
  }
  return true;
}

Execution::Course Execution::Pursue(std::span<const Leg> cycle, std::uint64_t most_steps) {
  const std::uint64_t first_step = machine.steps;
  const auto steps = [&] { return pursued_steps_ = machine.steps - first_step; };
  const Untraced untraced;

  std::unordered_set<Address> addresses;
  RepeatFinder finder(cycle);
  for (std::uint64_t round = 0; steps() < std::min(most_steps, kStudiedSteps); ++round) {
    if (round == kShownRounds) Untraced::Begin();
    if (!RunRound(cycle, 1)) return Course::kEnds;
    overhead_ += 4;
    if (finder.HasRepeated()) return Course::kRepeats;
    for (const Leg& leg : cycle) addresses.insert(machine.fibers[leg.thread].target);
  }

  const auto deadline = CpuTime() + kProofTime;
  for (std::uint64_t next_look = 0; steps() < most_steps;) {
    if (!RunRound(cycle, 1 << 12)) return Course::kEnds;
    if (steps() < next_look) continue;
    if (CpuTime() > deadline) break;
    next_look = steps() + (1 << 16);
  }

  for (std::uint64_t round = 0; round < kLastRounds; ++round) {
    if (!RunRound(cycle, 1)) return Course::kEnds;
    for (const Leg& leg : cycle) {
      if (!addresses.contains(machine.fibers[leg.thread].target)) return Course::kWanders;
    }
  }
  return Course::kCircles;
}

Execution::Course Execution::RunAlone(unsigned thread, std::uint64_t most_steps) {
  const Leg alone = {static_cast<std::uint8_t>(thread)};
  return Pursue({&alone, 1}, most_steps);
}

std::string Execution::Evidence(Course course) const {
  if (course == Course::kRepeats) return "registers, stack and memory return to the very same state";
  return fmt::format("only counters change, over {} steps on the same addresses", pursued_steps_);
}

void Execution::GiveUp() {
  ++undecided_;
  throw Abandoned();
}

void Execution::TestCycle(std::span<const Leg> cycle) {
  Case witness = {.schedule = case_.schedule, .cycle = {cycle.begin(), cycle.end()}};
  const bool alone = cycle.size() == 1;
  if (!alone) {
    // The cycle stands for its legs, which could be millions. The execution therefore ends with it.
    recording_ = false;
    case_.cycle = witness.cycle;
  }
  machine.Trace(
      {.kind = Event::Kind::kRemark, .name = alone ? "every other thread stays stopped" : "the cycle begins"});
  const Course course = Pursue(cycle, alone ? proof_steps : proof_steps / 2);
  const bool counts =
      std::ranges::all_of(cycle, [](const Leg& leg) { return machine.fibers[leg.thread].must_progress; });
  if (course == Course::kEnds || !counts) {
    if (alone) return;
    throw Abandoned();
  }
  if (course == Course::kWanders) GiveUp();

  machine.Trace({.kind = Event::Kind::kRemark, .name = "and so on for ever"});
  Finding finding =
      alone
          ? Accuse(Fault::kBlocking, fmt::format("{} spins for as long as the other threads are stopped: {}",
                                                 ThreadName(cycle[0].thread), Evidence(course)))
          : Accuse(Fault::kLivelock, fmt::format("running threads make each other retry, and no call ever returns: {}",
                                                 Evidence(course)));
  finding.witness.schedule = std::move(witness.schedule);
  finding.witness.cycle = std::move(witness.cycle);
  throw finding;
}

// Every unfinished thread is blocked or seems to wait. Runs the waiting ones until something else is true.
void Execution::Unstick() {
  const unsigned waiting = std::exchange(waiting_, 0) & ThreadsThatAre(Fiber::State::kRunnable);
  if (waiting == 0) FailDeadlocked(Unfinished(), Course::kEnds);
  const auto woke_another = [&] { return ThreadsThatAre(Fiber::State::kRunnable) != waiting; };
  const std::size_t legs = case_.schedule.size();
  const Leg last_leg = legs > 0 ? case_.schedule.back() : Leg{};
  const std::size_t events = machine.events.size();

  // Threads that back off from each other get on only if their steps are mixed.
  Random random(0);
  for (unsigned turn = 0; turn < 512 && std::popcount(waiting) > 1; ++turn) {
    const Leg leg = {random.BitOf(waiting)};
    if (!RunRound({&leg, 1}, random.Scaled(4)) || woke_another()) return;
  }
  // Any of them may be in a long wait or scan that ends by itself, and what one does may free an earlier one.
  Course course = Course::kRepeats;
  for (const std::uint64_t most : {proof_steps >> 12, proof_steps >> 6, proof_steps, proof_steps >> 6}) {
    for (unsigned rest = waiting; rest != 0; rest &= rest - 1) {
      const Course own = RunAlone(std::countr_zero(rest), most);
      if (own == Course::kEnds || woke_another()) return;
      if (most == proof_steps) course = std::max(course, own);
    }
  }

  // A replay gets here again from where the waiting began.
  case_.schedule.resize(legs);
  if (legs > 0) case_.schedule.back() = last_leg;
  machine.events.resize(std::min(events, machine.events.size()), {Event::Kind::kRemark});
  pursued_steps_ = proof_steps;
  FailDeadlocked(Unfinished(), course);
}

void Execution::FailDeadlocked(unsigned fibers, Course course) {
  if (course == Course::kWanders) GiveUp();
  std::vector<std::string> parts;
  for (; fibers != 0; fibers &= fibers - 1) {
    const Fiber& fiber = machine.fibers[std::countr_zero(fibers)];
    parts.push_back(fiber.state == Fiber::State::kBlocked
                        ? fmt::format("{} waits for {}", ThreadName(fiber.thread), machine.NameOf(fiber.target))
                        : fmt::format("{} loops for ever", ThreadName(fiber.thread)));
  }
  throw Accuse(Fault::kDeadlock, fmt::format("no thread can finish: {}{}", fmt::join(parts, "; "),
                                             course == Course::kEnds ? "" : " (" + Evidence(course) + ")"));
}

}  // namespace heaphammer::check
