#include "harness/check/binary/stepper.h"

#include <fmt/core.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "harness/check/binary/next_symbol.h"
#include "harness/check/binary/process_state.h"
#include "harness/check/binary/signals.h"

namespace heaphammer::check {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::uint64_t kMostSteps = 30'000;
// A call that meets no new instruction for this long is clearing or copying a block, and is let run.
constexpr std::uint64_t kMostStepsAtOldPlaces = 600;

// A sleep with no time limit is proof as soon as it is seen to last. A loop must last far longer than any scan.
constexpr auto kSleepProof = 40ms;
constexpr auto kLoopProof = 1000ms;
constexpr std::uint64_t kTracedSteps = 6'000;
// A leader that needs no proof goes on as soon as the peer sleeps with no time limit, or has spun or otherwise waited
// for this long. The second time is the longer, since on a busy machine the peer may only be waiting for a processor.
constexpr auto kSpinPatience = 4ms;
constexpr auto kWaitPatience = 100ms;

constexpr greg_t kTrapFlag = 0x100;

Stepper* the_stepper = nullptr;
// Set while the leader is in a call or in its exit, and is not already stopped.
thread_local bool may_stop = false;

constinit NextSymbol<int(pthread_mutex_t*)> next_unlock("pthread_mutex_unlock");

// Recognises a lock prefix or an exchange with memory, after any prefixes for the operand's size.
bool IsAtomicInstruction(std::uintptr_t code) {
  if (code == 0) return false;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(code);
  while (*bytes == 0x66 || (*bytes & 0xf0) == 0x40) ++bytes;
  return *bytes == 0xf0 || ((*bytes == 0x86 || *bytes == 0x87) && bytes[1] < 0xc0);
}

}  // namespace

Stepper::Stepper(Subject& subject, OnWait on_wait) : subject_(subject), on_wait_(on_wait) {
  the_stepper = this;
  HandleSignal<OnSignal>(SIGTRAP);
  HandleSignal<OnSignal>(SIGUSR1);
  peer_thread_.emplace([this] { Serve(); });
  done_.Wait();
}

void Stepper::Serve() {
  Caller caller(subject_, 0);
  peer_caller_ = &caller;
  pthread_getcpuclockid(pthread_self(), &peer_clock_);
  peer_ = gettid();
  for (;; Work(caller)) {
    done_.Post();
    go_.Wait();
  }
}

void Stepper::Lead(const std::function<void(Caller&)>& body) {
  // The stepping has to end before the C library blocks all signals, or the next trap would kill the process.
  const std::function<void()> end_stepping = [this] { AfterCall(); };
  std::optional<Thread> leader(std::in_place, [&] {
    {
      Caller caller(subject_, ++leaders_);
      caller.observer = this;
      body(caller);
    }
    if (!single_steps_ || on_wait_ == OnWait::kReportBlocking) return;
    CallAtThreadExit(2, 2, end_stepping);
    BeforeCall();
  });
  leader.reset();
  if (has_found_blocking()) ReportBlocking();
}

bool Stepper::has_steps_left() const { return subject_.steps < kMostSteps; }

void Stepper::BeforeCall() {
  ++leader_calls_;
  steps_at_old_places_ = last_code_ = 0;
  may_stop = true;
  if (single_steps_) __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | kTrapFlag);
}

void Stepper::AfterCall() {
  __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~kTrapFlag);
  may_stop = false;
  // If the peer never finishes, this was a deadlock, and the watchdog says so.
  if (std::exchange(peer_is_busy_, false)) done_.Wait();
}

void Stepper::OnSignal(int signal, greg_t* registers) {
  Stepper& self = *the_stepper;
  if (signal == SIGTRAP) return gettid() == self.peer_ ? self.OnPeerTrap(registers) : self.OnLeaderTrap(registers);
  self.peer_stack_.Capture(registers[REG_RIP]);
  if (const MallocCall* call = Caller::CurrentCall()) self.blocked_call_ = *call;
  if (self.traces_peer_) registers[REG_EFL] |= kTrapFlag;
  self.interrupted_ = true;
}

void Stepper::OnLeaderTrap(greg_t* registers) {
  const auto code = static_cast<std::uintptr_t>(registers[REG_RIP]);
  if (IsCheckersCode(code)) return;
  subject_.Heartbeat();
  ++subject_.steps;
  steps_at_old_places_ = std::exchange(stepped_.At(code), 1) == 0 ? 0 : steps_at_old_places_ + 1;
  if (!has_steps_left() || has_found_blocking() || steps_at_old_places_ > kMostStepsAtOldPlaces) {
    registers[REG_EFL] &= ~kTrapFlag;
  }
  ConsiderStop({.code = code,
                .stack = static_cast<std::uintptr_t>(registers[REG_RSP]),
                .follows_atomic = IsAtomicInstruction(std::exchange(last_code_, code))});
}

void Stepper::OnPeerTrap(greg_t* registers) {
  if (std::exchange(traced_.At(registers[REG_RIP]), 1) == 0) last_new_step_ = traced_steps_.load();
  ++traced_steps_;
  if (!traces_peer_) registers[REG_EFL] &= ~kTrapFlag;
}

void Stepper::OnUnlock(std::uintptr_t code, const void* mutex) {
  if (!may_stop || the_stepper->single_steps_) return;
  const int saved_errno = errno;
  the_stepper->ConsiderStop({.code = code, .mutex = mutex});
  errno = saved_errno;
}

void Stepper::ConsiderStop(const Place& place) {
  if (!may_stop || has_found_blocking()) return;
  if (peer_is_busy_ && !done_.TryWait()) return;
  peer_is_busy_ = ShouldStop(place);
  if (!peer_is_busy_) return;
  ++subject_.stops;
  may_stop = false;
  const MallocCall* const call = Caller::CurrentCall();
  stopped_call_ = call != nullptr ? std::optional(*call) : std::nullopt;
  leader_stack_.Capture(place.code);
  is_stopped_ = true;
  go_.Post();
  on_wait_ == OnWait::kGoOn ? AwaitPeerBriefly() : AwaitPeerOrProof();
  is_stopped_ = false;
  may_stop = true;
}

void Stepper::AwaitPeerBriefly() {
  std::uint64_t crossings = 0;
  auto cpu_time = CpuTime(peer_clock_);
  for (auto since = Clock::now(); !done_.WaitFor(250us);) {
    if (std::exchange(crossings, peer_caller_->crossings) != crossings) {
      since = Clock::now();
      cpu_time = CpuTime(peer_clock_);
    }
    if (SleepsForEver(peer_) || CpuTime(peer_clock_) - cpu_time > kSpinPatience ||
        Clock::now() - since > kWaitPatience) {
      return;
    }
  }
  peer_is_busy_ = false;
}

void Stepper::AwaitPeerOrProof() {
  std::uint64_t crossings = 0;
  for (auto since = Clock::now(); !done_.WaitFor(2ms);) {
    if (std::exchange(crossings, peer_caller_->crossings) != crossings || crossings % 2 == 0) since = Clock::now();
    const auto stuck = Clock::now() - since;
    if (stuck < 3 * kLoopProof) subject_.Heartbeat();
    if (stuck > kSleepProof && SleepsForEver(peer_) && peer_caller_->crossings == crossings) {
      evidence_ = "sleeps on a futex with no time limit";
      interrupted_ = false;
      tgkill(getpid(), peer_, SIGUSR1);
      while (!interrupted_) std::this_thread::yield();
      return;
    }
    if (stuck > kLoopProof && PeerLoops(crossings)) {
      evidence_ = "goes round the same instructions for over a second";
      return;
    }
  }
  peer_is_busy_ = false;
}

// Single-steps the peer. It loops if it stays in the same call and soon stops meeting new instructions.
bool Stepper::PeerLoops(std::uint64_t crossings) {
  traced_steps_ = last_new_step_ = 0;
  traces_peer_ = true;
  tgkill(getpid(), peer_, SIGUSR1);
  for (int waits = 0; waits < 2000 && traced_steps_ < kTracedSteps && peer_caller_->crossings == crossings; ++waits) {
    std::this_thread::sleep_for(1ms);
    subject_.Heartbeat();
  }
  traces_peer_ = false;
  return peer_caller_->crossings == crossings && traced_steps_ > 2 * last_new_step_ + 64;
}

std::string Stepper::DescribeStop() const {
  return stopped_call_ ? "in " + subject_.Describe(*stopped_call_) : "in its exit";
}

void Stepper::AddLeaderRows(std::vector<Row>& rows, std::uint8_t thread) const {
  leader_stack_.AddRows(rows, thread, "is stopped at", subject_.library);
}

void Stepper::ReportBlocking() {
  std::vector<Row> rows;
  AddLeaderRows(rows, 0);
  peer_stack_.AddRows(rows, 1, "waits at", subject_.library);
  subject_.Fail(Fault::kBlocking, blocked_call_.function,
                fmt::format("in {}, thread 2 {} while thread 1 is stopped {}, and goes on once that resumes",
                            subject_.Describe(blocked_call_), evidence_.load(), DescribeStop()),
                std::move(rows));
}

// Takes the place of the C library's, to stop a thread while it holds a mutex however rarely it takes one.
extern "C" int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  Stepper::OnUnlock(reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)), mutex);
  return next_unlock(mutex);
}

}  // namespace heaphammer::check
