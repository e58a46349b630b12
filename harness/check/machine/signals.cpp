#include "harness/check/machine/signals.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/time.h>

#include <csignal>
#include <cstring>

#include "harness/check/machine/hooks.h"

// glibc's own name for it, which ThreadSanitizer does not intercept: it would put off the timer's signal for ever.
extern "C" int __sigaction(int signal, const struct sigaction* action, struct sigaction* old);

namespace heaphammer::check {
namespace {

constexpr std::chrono::milliseconds kTick{20};
constexpr std::size_t kSignalStackBytes = std::size_t{1} << 20;

std::chrono::milliseconds hang_limit = kHangLimit;

Address CodeOf(void* context) { return static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP]; }

// Neither handler returns from a failure: the fiber is abandoned along with the handler's frame.
void OnCrash(int signal, siginfo_t* info, void* context) {
  const Address address = AddressOf(info->si_addr);
  if (signal == SIGSEGV && machine.space.Admit(address)) return;
  if (!machine.is_running()) _exit(128 + signal);
  // One past, like the return addresses that stand for other instructions.
  const Address code = IsIn(Area::kImage, CodeOf(context)) ? CodeOf(context) + 1 : machine.self().code;
  const std::string who = ThreadName(machine.self().thread);
  if (signal == SIGSEGV && IsIn(Area::kRegion, address)) {
    machine.FailAt(code, "touches memory outside the region", Fault::kOutOfRegion,
                   fmt::format("{} touches {}, outside the region of {} bytes", who, machine.NameOf(address),
                               machine.space.region_bytes()));
  }
  std::string message = fmt::format("{} gets SIG{}", who, sigabbrev_np(signal));
  if (signal == SIGSEGV && info->si_code != SI_KERNEL) message += " at address " + machine.NameOf(address);
  machine.FailAt(code, "crashes", Fault::kCrash, message);
}

void OnTick(int /*signal*/, siginfo_t* /*info*/, void* context) {
  static std::uint64_t last_steps = 0;
  static std::chrono::milliseconds stuck{0};
  stuck = std::exchange(last_steps, machine.steps) == machine.steps ? stuck + kTick : kTick * 0;
  // Only the plugin's own code is safe to abandon. A later tick will land there.
  if (stuck < hang_limit || !machine.is_running() || !IsIn(Area::kImage, CodeOf(context))) return;
  machine.FailAt(CodeOf(context) + 1, "loops for ever", Fault::kDeadlock,
                 fmt::format("{} loops for {} ms of CPU time without an atomic operation, lock or return",
                             ThreadName(machine.self().thread), hang_limit.count()));
}

void Handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  __sigaction(signal, &action, nullptr);
}

}  // namespace

void HandleSignals() {
  const stack_t stack = {MapMemory(kSignalStackBytes, PROT_READ | PROT_WRITE), 0, kSignalStackBytes};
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
