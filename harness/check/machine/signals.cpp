#include "harness/check/machine/signals.h"

#include <fmt/core.h>
#include <sys/time.h>

#include <csignal>
#include <cstring>

#include "harness/check/machine/machine.h"
#include "harness/check/machine/process.h"

// glibc's own name for it, which ThreadSanitizer does not intercept: it would put off the timer's signal for ever.
extern "C" int __sigaction(int signal, const struct sigaction* action, struct sigaction* old);

namespace heaphammer::check {
namespace {

constexpr std::chrono::milliseconds kTick{20};
constexpr std::size_t kSignalStackBytes = std::size_t{1} << 20;

std::chrono::milliseconds hang_limit = kHangLimit;

// One past the start of the instruction, as a row has it.
Address CodeOf(void* context) { return static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP] + 1; }

// Neither handler returns from a failure: the fiber is abandoned along with the handler's frame.
void OnCrash(int signal, siginfo_t* info, void* context) {
  if (!scheduler.is_running()) _exit(128 + signal);
  std::string message = fmt::format("{} gets SIG{}", ThreadName(scheduler.self().thread), sigabbrev_np(signal));
  if (signal == SIGSEGV && info->si_code != SI_KERNEL) message += " at address " + NameOf(AddressOf(info->si_addr));
  machine.FailAt(heaphammer_site, "crashes", Fault::kCrash, message,
                 IsIn(Area::kImage, CodeOf(context)) ? CodeOf(context) : 0);
}

void OnTick(int /*signal*/, siginfo_t* /*info*/, void* context) {
  static std::uint64_t last_steps = 0;
  static std::chrono::milliseconds stuck{0};
  stuck = std::exchange(last_steps, scheduler.steps()) == scheduler.steps() ? stuck + kTick : kTick * 0;
  // Only the subject's own code is safe to abandon. A later tick will land there.
  if (stuck < hang_limit || !scheduler.is_running() || !IsIn(Area::kImage, CodeOf(context))) return;
  machine.FailAt(kNoSite, "loops for ever", Fault::kDeadlock,
                 fmt::format("{} loops for {} ms of CPU time without an atomic operation, lock or return",
                             ThreadName(scheduler.self().thread), hang_limit.count()),
                 CodeOf(context));
}

void Handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  __sigaction(signal, &action, nullptr);
}

}  // namespace

void HandleSignals() {
  const stack_t stack = {ReserveMemory(kSignalStackBytes), 0, kSignalStackBytes};
  sigaltstack(&stack, nullptr);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT}) Handle(signal, OnCrash);
  Handle(SIGVTALRM, OnTick);
  const timeval tick = {0, std::chrono::microseconds(kTick).count()};
  const itimerval timer = {tick, tick};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

void SetHangLimit(std::chrono::milliseconds limit) { hang_limit = limit; }

std::chrono::nanoseconds CpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::nanoseconds(ToNs(time));
}

}  // namespace heaphammer::check
