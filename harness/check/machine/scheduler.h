// Runs a subject's threads as fibers, one at a time. The subject's instrumentation calls hooks, some of which are
// scheduling points; between two of those a thread runs undisturbed.
#pragma once

#include <string>

#include "harness/check/machine/context.h"
#include "harness/check/model/finding.h"

// The instrumented code uses these two, as hook_abi.h describes.
extern "C" {
extern heaphammer::check::Site heaphammer_site;
extern heaphammer::check::Address heaphammer_tls;
}

namespace heaphammer::check {

enum class Stop : std::uint8_t { kLimit, kCallEnded, kSpinning, kWatched, kBlocked, kFinished, kFault };

// When a running fiber must hand control back. Run counts `steps` and `arrivals` down.
struct Limits {
  std::uint64_t steps = Segment::kEndless;
  Site site = kNoSite;
  std::uint64_t arrivals = 0;  // At `site`.
  bool at_call_end = false;
  bool at_spin = false;  // When it seems to go round in circles. This steers the search, and proves nothing.
};

inline Limits LimitsOf(const Segment& segment) {
  return segment.site == kNoSite ? Limits{.steps = segment.count}
                                 : Limits{.site = segment.site, .arrivals = segment.count};
}

// A fiber is abandoned without unwinding when its execution fails.
struct alignas(128) Fiber {
  // The C++ ABI's record of the exceptions that a thread is throwing and handling.
  struct Exceptions {
    void* caught;
    std::uint64_t uncaught;  // With its padding.
  };

  Context context = 0;
  void (*body)(void*) = nullptr;
  void* argument = nullptr;
  Address thread_pointer = 0;
  Exceptions exceptions{};

  std::uint8_t index = 0;
  std::uint8_t thread = 0;  // The thread that it acts as. Where no calls overlap, the main fiber acts as each in turn.
  bool must_progress = false;  // It is in a call whose progress is judged.
  bool is_waiting = false;     // For `target`. It is still runnable if the wait has a time limit.
  bool has_forked = false;     // It goes on in the child, alone.
  std::uint32_t pauses = 0;    // Since its last atomic operation.
  std::uint64_t calls = 0;     // How many calls of the subject have returned.
  const char* call = "";       // The name of the latest call that began.

  Site site = kNoSite;  // Where it stands,
  Site previous_site = kNoSite;
  Address target = 0;  // and what it is about to access or is waiting for.
  std::uint8_t target_bytes = 0;
};

class Scheduler {
 public:
  void Reserve(std::uint64_t tls_alignment);

  // For the search.

  void EndAllFibers() { runnable_ = unfinished_ = 0; }
  // The new fiber is runnable, and has not run yet.
  void Spawn(unsigned index, void (*body)(void*), void* argument);
  Stop Run(unsigned index, Limits& limits);

  const Fiber& fiber(unsigned index) const { return fibers_[index]; }
  ThreadSet runnable() const { return runnable_; }
  ThreadSet unfinished() const { return unfinished_; }
  std::uint64_t steps() const { return steps_; }
  // Why the latest Run stopped with Stop::kFault.
  const Finding& failure() const { return failure_; }

  // Of a suspended fiber, whose registers are on its stack.
  std::uint64_t HashStack(unsigned index) const;
  // Makes what a new fiber finds on its stack independent of earlier executions.
  bool clears_stacks = false;

  // For hooks and clients, on a fiber.

  bool is_running() const { return self_ != nullptr; }
  Fiber& self() const { return *self_; }
  const Limits& limits() const { return limits_; }

  // A scheduling point.
  [[gnu::always_inline]] void Arrive(Site site, Address target = 0, std::size_t target_bytes = 0) {
    Fiber& self = *self_;
    self.site = site;
    self.target = target;
    self.target_bytes = static_cast<std::uint8_t>(target_bytes);
    if (site == limits_.site && --limits_.arrivals == 0) stop_step_ = 0;
    if (++steps_ >= stop_step_) Suspend(pending_stop_);
  }

  void StopAtNextPoint(Stop stop) {
    stop_step_ = 0;
    pending_stop_ = stop;
  }

  // Blocks until another fiber wakes `object`.
  void Block(Address object);
  // Lets other fibers run. Returns whether one of them woke `object` meanwhile.
  bool WaitBriefly(Site site, Address object);
  ThreadSet WaitersFor(Address object) const;
  void Wake(ThreadSet waiters);
  // Ends the running fiber.
  [[noreturn, gnu::always_inline]] void Finish() {
    runnable_ &= ~(1U << self_->index);
    unfinished_ &= ~(1U << self_->index);
    Suspend(Stop::kFinished);
    __builtin_unreachable();
  }
  // Ends every fiber but the running one.
  void Fork() {
    runnable_ = unfinished_ = 1U << self_->index;
    self_->has_forked = true;
  }

  // The running thread's errno, which has an address of its own. Stand-ins and libraries set the real one, and this
  // takes that over.
  int& Errno() {
    if (*real_errno_ != 0) errnos_[self_->thread] = std::exchange(*real_errno_, 0);
    return errnos_[self_->thread];
  }

  // Gives the running fiber another thread's identity and thread-local variables.
  void ActAs(unsigned thread) {
    self_->thread = static_cast<std::uint8_t>(thread);
    heaphammer_tls = self_->thread_pointer = thread_pointers_[thread];
  }
  Address ThreadPointerOf(unsigned thread) const { return thread_pointers_[thread]; }
  // kThreads if the pointer is no thread's.
  unsigned ThreadOfPointer(Address pointer) const {
    return static_cast<unsigned>(std::ranges::find(thread_pointers_, pointer) - thread_pointers_.begin());
  }
  // The fiber on whose stack the address lies.
  static unsigned OwnerOfStack(Address address);

  // Ends the execution. Off a fiber, it throws the finding.
  [[noreturn]] void Fail(Finding finding);

 private:
  static void Enter();

  // This and Run are inline because, after a switch of stacks, the processor mispredicts the return from every frame.
  [[gnu::always_inline]] void Suspend(Stop stop) {
    pending_stop_ = stop;
    SwitchContext(self_->context, search_context_);
  }

  Fiber* self_ = nullptr;
  std::uint64_t steps_ = 0;
  std::uint64_t stop_step_ = 0;
  Limits limits_;
  Stop pending_stop_ = Stop::kLimit;
  ThreadSet runnable_ = 0;
  ThreadSet unfinished_ = 0;
  Context search_context_ = 0;

  // The real thread's, which each fiber takes over while it runs.
  int* real_errno_ = nullptr;
  Fiber::Exceptions* exceptions_ = nullptr;

  std::array<Address, kThreads> thread_pointers_{};
  std::array<int, kThreads> errnos_{};
  std::array<Fiber, kThreads> fibers_{};
  Finding failure_;
};

[[gnu::always_inline]] inline Stop Scheduler::Run(unsigned index, Limits& limits) {
  const std::uint64_t first_step = steps_;
  Fiber& fiber = fibers_[index];
  // Copied member by member: the caller has just stored them one at a time, so one wide load would stall.
  limits_.site = limits.site;
  limits_.arrivals = limits.arrivals;
  limits_.at_call_end = limits.at_call_end;
  limits_.at_spin = limits.at_spin;
  stop_step_ = steps_ + limits.steps;
  pending_stop_ = Stop::kLimit;
  self_ = &fiber;
  heaphammer_tls = fiber.thread_pointer;
  *real_errno_ = 0;
  const Fiber::Exceptions own_exceptions = std::exchange(*exceptions_, fiber.exceptions);
  SwitchContext(search_context_, fiber.context);
  fiber.exceptions = std::exchange(*exceptions_, own_exceptions);
  Errno();
  self_ = nullptr;
  if (pending_stop_ >= Stop::kBlocked) ++steps_;  // It took a last step, though to no scheduling point.
  limits.steps -= steps_ - first_step;
  limits.arrivals = limits_.arrivals;
  return pending_stop_;
}

// The scheduler and the machine's other parts are globals, because the subject calls hooks without a context argument.
inline Scheduler scheduler;

// "thread 1", or "the main thread".
std::string ThreadName(unsigned thread);

}  // namespace heaphammer::check
