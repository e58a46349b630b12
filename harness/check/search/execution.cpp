#include "harness/check/search/execution.h"

#include <fmt/core.h>

#include <bit>

namespace heaphammer::check {
namespace {

// A thread that seems to spin is always run for this many steps. Now and then it gets the longer limit, in case the
// wait ends by itself.
constexpr std::uint64_t kShortWait = 256;
constexpr std::uint64_t kLongWait = std::uint64_t{1} << 21;
constexpr std::uint64_t kLongSanitizedWait = std::uint64_t{1} << 17;

// For how long a program's other threads go on after it has exited.
constexpr std::uint64_t kStepsAfterExit = 4096;

bool IsSpent(const Limits& limits) { return limits.steps == 0 || (limits.site != kNoSite && limits.arrivals == 0); }

}  // namespace

Execution::Execution(Client& client)
    : client_(client),
      has_calls_(client.makes_calls()),
      longest_wait_(machine.image().site_count),
      tolerated_waits_(machine.image().site_count) {
  RunAlone([&] { client.Load(); });
  machine.SaveInitialState();
}

Finding Execution::MakeFinding(Fault fault, std::string message) const {
  Finding finding = {.fault = fault, .message = std::move(message), .witness = case_};
  finding.witness.suppressed = machine.suppressed();
  return finding;
}

template <class Body>
void Execution::RunAlone(Body body) {
  recording_ = false;
  chooser.SetBias({});
  scheduler.Spawn(kMainThread, [](void* argument) { (*static_cast<Body*>(argument))(); }, &body);
  const Fiber& fiber = scheduler.fiber(kMainThread);
  while (scheduler.runnable() != 0) {
    const std::uint64_t calls = fiber.calls;
    Limits limits = {.steps = 1 << 14};
    if (Step(kMainThread, limits) != Stop::kLimit || fiber.calls != calls) continue;
    if (const Loop loop = ClassifySoloLoop(kMainThread, proof_steps); loop != Loop::kEnds) {
      FailDeadlocked(1U << kMainThread, loop);
    }
  }
  if (scheduler.unfinished() != 0) FailDeadlocked(1U << kMainThread, Loop::kEnds);
}

void Execution::Open(const Program& program) {
  case_ = {.program = program};
  machine.RestoreInitialState(program.region_bytes, program.skew_pages);
  site_coverage.StartVisit();
  RunAlone([&] { client_.Prepare(case_.program); });
  overhead_ += 200;
  machine.Checkpoint();
  Continue(program.concurrent);
}

void Execution::Continue(std::vector<Op> concurrent) {
  case_.program.concurrent = std::move(concurrent);
  threads_ = client_.AssignThreads(program());
  site_coverage.StartVisit();
  chooser.ForgetOpportunities(machine.image().site_count);
  sites_.clear();
  length_ = 32;
}

void Execution::Begin(const Bias& bias, bool follows) {
  ++schedules_;
  overhead_ += 15;
  machine.RollBack();
  case_.schedule.clear();
  case_.cycle.clear();
  waiting_ = have_waited_ = 0;
  if (!has_calls_ && !states_.empty()) states_.clear();
  first_step_ = scheduler.steps();
  chooser.SetBias(bias);
  machine.BeginConcurrency(threads_, follows || (bias.choices & chooser.allowed & kReorderings) != 0);
  for (ThreadSet rest = threads_; rest != 0; rest &= rest - 1) {
    scheduler.Spawn(std::countr_zero(rest), [](void* client) { static_cast<Client*>(client)->RunThread(); }, &client_);
  }
  recording_ = true;
  if (!std::has_single_bit(threads_) && threads_ != 0) event_log.Remark("the threads run together");
}

// Each choice begins a segment.
void Execution::RecordChoices(unsigned thread, std::uint64_t first_step) {
  for (const Chooser::MadeChoice& made : chooser.choices_made) {
    if (made.step > first_step) Extend(thread, made.step - first_step);
    Segment& segment = case_.schedule.emplace_back();
    segment.thread = static_cast<std::uint8_t>(thread);
    segment.count = 0;
    segment.choice = made.choice;
    first_step = made.step;
  }
  Extend(thread, scheduler.steps() - first_step);
  chooser.choices_made.clear();
}

bool Execution::IsProgressJudged(const Fiber& fiber) const {
  return judges_blocking && fiber.must_progress && tolerated_waits_[machine.CanonicalSite(fiber.site)] == kNoSite;
}

void Execution::TolerateLatestWait() {
  for (const Site site : latest_wait_) tolerated_waits_[site] = std::ranges::min(latest_wait_);
}

void Execution::NoteToleratedWait(const Fiber& fiber) {
  const Site place = tolerated_waits_[machine.CanonicalSite(fiber.site)];
  if (place != kNoSite && fiber.must_progress) waiting_calls_.emplace(place, fiber.call);
}

// Throws if the way in which a thread stopped is a finding.
void Execution::ThrowIfFinding(unsigned thread, Stop stop) {
  if (stop == Stop::kFault) {
    Finding finding = scheduler.failure();
    finding.site = machine.CanonicalSite(finding.site);
    finding.witness = MakeFinding(finding.fault, {}).witness;
    throw finding;
  }
  const Fiber& fiber = scheduler.fiber(thread);
  NoteToleratedWait(fiber);
  // With nobody left to wake it, it is deadlocked instead.
  if (!IsProgressJudged(fiber) || scheduler.runnable() == 0 ||
      (only_wait != kNoSite && machine.CanonicalSite(fiber.site) != only_wait))
    return;
  Finding finding =
      MakeFinding(Fault::kBlocking, fmt::format("{} waits for {}, and cannot go on until another thread does",
                                                ThreadName(thread), NameOf(fiber.target)));
  finding.site = machine.CanonicalSite(fiber.site);
  finding.call = fiber.call;
  latest_wait_ = {finding.site};
  throw finding;
}

bool Execution::IsNewState() {
  overhead_ += 100;
  const std::optional<std::uint64_t> hash = machine.HashMemory();
  return !hash || states_.insert(*hash).second;
}

// `changes` is the machine's count from before the segment.
Stop Execution::FinishSpinningSegment(unsigned thread, Limits limits, std::uint64_t changes) {
  const Stop stop = IsSpent(limits) ? Stop::kSpinning : RunThroughSpin(thread, limits);
  if (stop != Stop::kSpinning) {
    waiting_ = 0;
    return stop;
  }
  NoteToleratedWait(scheduler.fiber(thread));
  // The others may have been waiting for what this thread did, unless all that it did was to go on waiting itself.
  const std::uint64_t calls = scheduler.fiber(thread).calls;
  const bool waits_anew = std::exchange(waited_in_call_[thread], calls) != calls || (have_waited_ >> thread & 1) == 0;
  if (waits_anew || (!has_calls_ && machine.changes() != changes && IsNewState())) waiting_ = 0;
  have_waited_ |= 1U << thread;
  waiting_ |= 1U << thread;
  return stop;
}

// Decides whether a thread that seems to spin goes on. Returns kSpinning if it is to wait.
Stop Execution::RunThroughSpin(unsigned thread, Limits& limits) {
  const Fiber& fiber = scheduler.fiber(thread);
  std::uint64_t& longest = longest_wait_[fiber.site][fiber.must_progress ? 1 : 0];
  if (scheduler.unfinished() == 1U << thread || machine.exit_step != 0) return Stop::kSpinning;
  if (longest > kShortWait && (is_repeatable || !chance_.OneIn(longest / 64))) return Stop::kSpinning;

  // At first the segment may still end as planned, or a short loop could never be preempted.
  const std::uint64_t first_step = scheduler.steps();
  Limits brief = {std::min(limits.steps, 4 * kShortWait), limits.site, limits.arrivals, /*at_call_end=*/true};
  Stop stop = Step(thread, brief);
  limits.steps -= scheduler.steps() - first_step;
  limits.arrivals = brief.arrivals;
  if (stop == Stop::kLimit && IsSpent(limits)) return stop;

  std::uint64_t wait = scheduler.steps() - first_step;
  if (stop == Stop::kLimit) {
    const Segment alone = {static_cast<std::uint8_t>(thread)};
    if (IsProgressJudged(fiber)) {
      TestCycle({&alone, 1});
    } else if (ClassifySoloLoop(thread, sanitizer_judge.is_on() || !has_calls_ ? kLongSanitizedWait : kLongWait) !=
               Loop::kEnds) {
      stop = Stop::kSpinning;
    }
    wait = stop == Stop::kSpinning ? kLongWait : scheduler.steps() - first_step;
  }
  if (longest <= kShortWait && wait > kShortWait) ++long_waits_;
  longest = std::max(longest, wait);
  if (stop != Stop::kCallEnded || IsSpent(limits)) return stop;

  stop = Step(thread, limits);
  if (stop != Stop::kSpinning || IsSpent(limits)) return stop;
  [[clang::musttail]] return RunThroughSpin(thread, limits);
}

void Execution::Follow(std::span<const Segment> schedule) {
  for (const Segment& segment : schedule) {
    if ((scheduler.runnable() >> segment.thread & 1) == 0) continue;
    if (segment.choice != 0) chooser.Force(segment.choice);
    Limits limits = LimitsOf(segment);
    Step(segment.thread, limits);
  }
}

ThreadSet Execution::AwaitReadySlowly() {
  while (Ready() == 0 && scheduler.unfinished() != 0 && machine.exit_step == 0) RunWaitingThreads();
  return machine.exit_step != 0 && scheduler.steps() > machine.exit_step + kStepsAfterExit ? 0 : Ready();
}

void Execution::Conclude() {
  machine.Watch(0, 0);
  while (const ThreadSet ready = AwaitReady()) Advance({static_cast<std::uint8_t>(std::countr_zero(ready))});
  length_ = scheduler.steps() - first_step_;
  if (!site_coverage.visited.empty())
    sites_.insert(sites_.end(), site_coverage.visited.begin(), site_coverage.visited.end());
  machine.EndConcurrency();
  if (client_.HasEnding(program())) {
    if (!std::has_single_bit(threads_) && threads_ != 0) event_log.Remark("one call at a time");
    RunAlone([&] { client_.End(program()); });
  }
  site_coverage.visited.clear();
}

void Execution::Replay(const Case& wanted) {
  machine.Suppress(wanted.suppressed);
  Open(wanted.program);
  Begin({}, /*follows=*/true);
  Follow(wanted.schedule);
  if (!wanted.cycle.empty()) TestCycle(wanted.cycle);
  Conclude();
}

}  // namespace heaphammer::check
