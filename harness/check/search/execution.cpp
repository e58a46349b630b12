#include "harness/check/search/execution.h"

#include <fmt/core.h>

#include <bit>

namespace heaphammer::check {
namespace {

// A wait up to this long is always sat out. A longer one is, now and then, in case it ends by itself.
constexpr std::uint64_t kShortWait = 256;
constexpr std::uint64_t kLongWait = std::uint64_t{1} << 21;
constexpr std::uint64_t kLongSanitizedWait = std::uint64_t{1} << 17;

constexpr std::size_t kMaxLegs = std::size_t{1} << 18;

bool IsSpent(const Limits& limits) { return limits.steps == 0 || (limits.site != kNoSite && limits.arrivals == 0); }

}  // namespace

Execution::Execution(const Image& image) : longest_wait_(kFirstSite + image.sites.size()) {
  machine.space.Reset(0, 0);
  std::exception_ptr error;
  RunSerially([&] {
    try {
      client.Load(image);
    } catch (const std::invalid_argument&) {
      error = std::current_exception();
    }
  });
  if (error) std::rethrow_exception(error);
  Client::KeepLoadedState();
}

std::uint64_t Execution::cost() const { return machine.work() + machine.space.faults() * 400 + overhead_; }

unsigned Execution::ThreadsThatAre(Fiber::State state) const {
  unsigned threads = 0;
  for (unsigned thread = 0; thread < kMaxThreads; ++thread) {
    threads |= static_cast<unsigned>(machine.fibers[thread].state == state) << thread;
  }
  return threads;
}

Finding Execution::Accuse(Fault fault, std::string message) const {
  Finding finding = {.fault = fault, .message = std::move(message), .witness = case_};
  finding.witness.excused_reads = machine.excused_reads;
  return finding;
}

template <class Body>
void Execution::RunSerially(Body body) {
  recording_ = false;
  machine.Spawn(kSerialFiber, [](void* argument) { (*static_cast<Body*>(argument))(); }, &body);
  const Fiber& fiber = machine.fibers[kSerialFiber];
  while (fiber.state == Fiber::State::kRunnable) {
    const std::uint64_t calls = fiber.calls;
    Limits limits = {.steps = 1 << 14};
    if (Step(kSerialFiber, limits) != Stop::kLimit || fiber.calls != calls) continue;
    if (const Course course = RunAlone(kSerialFiber, proof_steps); course != Course::kEnds) {
      FailDeadlocked(1U << kSerialFiber, course);
    }
  }
  if (fiber.state == Fiber::State::kBlocked) FailDeadlocked(1U << kSerialFiber, Course::kEnds);
}

// Orders all that the threads did before whatever comes next, even if their execution was abandoned.
void Execution::JoinThreads() {
  if (!machine.races.enabled()) return;
  for (; unjoined_ != 0; unjoined_ &= unjoined_ - 1) machine.races.Order(std::countr_zero(unjoined_), kSerialFiber);
  machine.races.Recover();
}

void Execution::Prepare(const Program& program) {
  case_ = {.program = program};
  JoinThreads();
  machine.fibers = {};
  machine.events.clear();
  machine.Watch(0, 0);
  machine.space.Reset(program.region_bytes, program.skew_pages);
  machine.StartVisit();
  RunSerially([&] {
    client.Create();
    client.PerformAll(case_.program.before);
  });
  overhead_ += 1000 + machine.space.changed_pages() * 40;
  machine.space.Mark();
  Continue(program.concurrent);
}

void Execution::Continue(std::vector<Op> concurrent) {
  case_.program.concurrent = std::move(concurrent);
  threads_ = 0;
  for (const Op& op : program().concurrent) threads_ |= 1U << op.thread;
  machine.StartVisit();
  sites_.clear();
  length_ = 32;
}

void Execution::Begin() {
  ++schedules_;
  overhead_ += 30 + machine.space.changed_pages() * 8;
  machine.space.Rewind();
  machine.Watch(0, 0);
  case_.schedule.clear();
  case_.cycle.clear();
  waiting_ = 0;
  waited_in_call_.fill(~std::uint64_t{0});
  first_step_ = machine.steps;
  JoinThreads();
  unjoined_ = threads_;
  for (unsigned rest = threads_; rest != 0; rest &= rest - 1) {
    const unsigned thread = std::countr_zero(rest);
    if (machine.races.enabled()) machine.races.Order(kSerialFiber, thread);
    machine.Spawn(
        thread,
        [](void* self) {
          auto& execution = *static_cast<Execution*>(self);
          execution.client.PerformOwn(execution.program().concurrent);
        },
        this);
  }
  recording_ = true;
  if (std::popcount(threads_) > 1) machine.Trace({.kind = Event::Kind::kRemark, .name = "the threads run together"});
}

Stop Execution::Step(unsigned thread, Limits& limits) {
  const std::uint64_t first_step = machine.steps;
  const Stop stop = machine.Run(thread, limits);
  overhead_ += 2;
  if (recording_) {
    std::vector<Leg>& legs = case_.schedule;
    if (legs.empty() || legs.back().thread != thread) legs.push_back({static_cast<std::uint8_t>(thread), 0});
    legs.back().count += machine.steps - first_step;
  }
  if (stop == Stop::kFault || stop == Stop::kBlocked) Judge(thread, stop);
  return stop;
}

// Throws if the way in which a thread stopped is a finding.
void Execution::Judge(unsigned thread, Stop stop) const {
  if (stop == Stop::kFault) {
    Finding finding = Accuse(machine.failure.fault, machine.failure.message);
    finding.stale_read = machine.failure.stale_read;
    throw finding;
  }
  const Fiber& fiber = machine.fibers[thread];
  // With nobody left to wake it, it is deadlocked instead.
  if (judges_blocking && fiber.must_progress && ThreadsThatAre(Fiber::State::kRunnable) != 0) {
    throw Accuse(Fault::kBlocking, fmt::format("{} waits for {}, and cannot go on until another thread does",
                                               ThreadName(thread), machine.NameOf(fiber.target)));
  }
}

Stop Execution::Advance(const Leg& leg) {
  if (case_.schedule.size() > kMaxLegs) GiveUp();
  Limits limits = LimitsOf(leg);
  limits.at_spin = true;
  Stop stop = Stop::kLimit;
  [[clang::always_inline]] stop = Step(leg.thread, limits);
  while (stop == Stop::kSpinning && !IsSpent(limits)) {
    stop = Persist(leg.thread, limits);
    if (stop != Stop::kCallEnded || IsSpent(limits)) break;
    stop = Step(leg.thread, limits);
  }
  // The others may have been waiting for what this thread did, unless all that it did was to go on waiting itself.
  const std::uint64_t calls = machine.fibers[leg.thread].calls;
  if (stop != Stop::kSpinning || std::exchange(waited_in_call_[leg.thread], calls) != calls) waiting_ = 0;
  if (stop == Stop::kSpinning) waiting_ |= 1U << leg.thread;
  return stop;
}

// Decides whether a thread that seems to spin goes on. Returns kSpinning if it is to wait.
Stop Execution::Persist(unsigned thread, Limits& limits) {
  const Fiber& fiber = machine.fibers[thread];
  std::uint64_t& longest = longest_wait_[fiber.site][fiber.must_progress ? 1 : 0];
  if (Unfinished() == 1U << thread) return Stop::kSpinning;
  if (longest > kShortWait && (is_repeatable || !chance_.OneIn(longest / 64))) return Stop::kSpinning;

  // At first the leg may still end as planned, or a short loop could never be preempted.
  const std::uint64_t first_step = machine.steps;
  Limits brief = {std::min(limits.steps, 4 * kShortWait), limits.site, limits.arrivals, /*at_call_end=*/true};
  Stop stop = Step(thread, brief);
  limits.steps -= machine.steps - first_step;
  limits.arrivals = brief.arrivals;
  if (stop == Stop::kLimit && IsSpent(limits)) return stop;

  std::uint64_t wait = machine.steps - first_step;
  if (stop == Stop::kLimit) {
    const Leg alone = {static_cast<std::uint8_t>(thread)};
    if (judges_blocking && fiber.must_progress) {
      TestCycle({&alone, 1});
    } else if (RunAlone(thread, machine.races.enabled() ? kLongSanitizedWait : kLongWait) != Course::kEnds) {
      stop = Stop::kSpinning;
    }
    wait = stop == Stop::kSpinning ? kLongWait : machine.steps - first_step;
  }
  if (longest <= kShortWait && wait > kShortWait) ++lessons_;
  longest = std::max(longest, wait);
  return stop;
}

void Execution::Follow(std::span<const Leg> schedule) {
  for (const Leg& leg : schedule) {
    Limits limits = LimitsOf(leg);
    if (machine.fibers[leg.thread].state == Fiber::State::kRunnable) Step(leg.thread, limits);
  }
}

unsigned Execution::AwaitReady() {
  unsigned ready = Ready();
  for (; ready == 0 && Unfinished() != 0; ready = Ready()) Unstick();
  return ready;
}

std::uint32_t Execution::Finish() {
  machine.Watch(0, 0);
  while (const unsigned ready = AwaitReady()) Advance({static_cast<std::uint8_t>(std::countr_zero(ready))});
  length_ = machine.steps - first_step_;
  sites_.insert(sites_.end(), machine.visited.begin(), machine.visited.end());
  JoinThreads();
  if (std::popcount(threads_) > 1) machine.Trace({.kind = Event::Kind::kRemark, .name = "one call at a time"});
  std::uint32_t drained = 0;
  if (!program().after.empty() || program().ending != Program::Ending::kNothing || !Client::HeldBlocksAreIntact()) {
    RunSerially([&] { drained = client.End(program()); });
  }
  machine.visited.clear();
  return drained;
}

}  // namespace heaphammer::check
