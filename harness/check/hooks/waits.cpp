// Also the stand-ins for conditions, barriers and futexes.
#include "harness/check/hooks/waits.h"

#include <fmt/core.h>
#include <linux/futex.h>
#include <pthread.h>
#include <threads.h>

#include <chrono>
#include <mutex>

#include "harness/check/machine/atomics.h"

namespace heaphammer::check {
namespace {

int Wait(Site site, void* condition, pthread_mutex_t* mutex, const timespec* deadline = nullptr) {
  if (deadline != nullptr && !IsValid(deadline)) return EINVAL;
  const Timeout timeout = deadline != nullptr ? Timeout::Until(deadline) : kNoTimeout;
  if (const int error = UnlockMutex(site, mutex); error != 0) return error;
  Read(condition, 1, site);
  const bool was_woken = SleepLightly(site, condition, timeout);
  LockMutex(site, mutex, kNoTimeout);
  return was_woken ? 0 : ETIMEDOUT;
}

int Signal(void* condition, unsigned most) {
  ArriveAtObject(CallSite(), condition, 1);
  Notify(condition, most);
  return 0;
}

struct Barrier {
  unsigned parties;
  unsigned arrived;
  // Rounds use these in turn, so that a thread that is slow to leave one acquires nothing from the next.
  std::array<int, 2> clocks;
  unsigned round;
};

int AwaitBarrier(Site site, Barrier* barrier) {
  ArriveAtObject(site, barrier, sizeof *barrier);
  ReportChange("arrives at", barrier);
  const int* const clock = &barrier->clocks[barrier->round % 2];
  Release(clock);
  const bool is_last = ++barrier->arrived == barrier->parties;
  if (is_last) {
    barrier->arrived = 0;
    ++barrier->round;
    scheduler.Wake(scheduler.WaitersFor(AddressOf(barrier)));
  } else {
    Sleep(site, barrier, kNoTimeout);
  }
  Acquire(clock);
  return is_last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}

// Returns 0, EAGAIN or ETIMEDOUT.
int AwaitFutex(Site site, std::uint32_t* word, std::uint32_t value, Timeout timeout) {
  ArriveAtAtomic(site, word, sizeof *word);
  // The kernel has a full barrier here, and then sees the word's newest value.
  if (machine.is_concurrent()) memory_model.KernelBarrier(scheduler.self().index);
  const Instruction load = {Instruction::Kind::kLoad, std::memory_order_relaxed, "futex"};
  if (ExecuteSlowly(AddressOf(word), sizeof *word, load, /*may_choose=*/false).seen != value) return EAGAIN;
  return SleepLightly(site, word, timeout) ? 0 : ETIMEDOUT;
}

int WakeFutex(Site site, std::uint32_t* word, unsigned most) {
  scheduler.Arrive(site);
  if (machine.is_concurrent()) memory_model.KernelBarrier(scheduler.self().index);
  return Notify(word, most);
}

// For std::future. It returns false if the time ran out.
bool AwaitFutexUntil(std::uint32_t* word, std::uint32_t value, bool has_deadline, const timespec& deadline) {
  return AwaitFutex(CallSite(), word, value, has_deadline ? Timeout::Until(&deadline) : kNoTimeout) != ETIMEDOUT;
}

}  // namespace

void ArriveAtObject(Site site, const volatile void* object, std::size_t bytes) {
  scheduler.Arrive(site);
  PrepareAccess(AddressOf(object), bytes, /*is_write=*/true, /*changes=*/true, site);
  static_cast<void>(*static_cast<const volatile char*>(object));  // A wild pointer crashes here, as it would.
  // The object must have been made before, and must not be freed beside, this use.
  if (!machine.IsSuppressed(site)) Read(object, 1, site);
}

bool Sleep(Site site, const volatile void* object, Timeout timeout) {
  if (timeout.ns) return scheduler.WaitBriefly(site, AddressOf(object));
  scheduler.Block(AddressOf(object));
  return true;
}

bool SleepLightly(Site site, const volatile void* object, Timeout timeout) {
  const Choice choice = chooser.Choose(kSpuriousEvents);
  machine.RecordStep(choice != 0 ? "wakes spuriously from" : "waits for", {Touch::Kind::kWrites, AddressOf(object)},
                     choice);
  if (choice != 0) return true;
  const bool was_woken = Sleep(site, object, timeout);
  if (timeout.ns) machine.RecordStep(was_woken ? nullptr : "times out on", {Touch::Kind::kWrites, AddressOf(object)});
  if (!was_woken) Process::Get().PassTime(*timeout.ns);
  return was_woken;
}

int Notify(const volatile void* object, unsigned most) {
  ThreadSet waiters = scheduler.WaitersFor(AddressOf(object));
  ThreadSet woken = waiters;
  if (const unsigned count = std::popcount(waiters); count > most) {
    // The choice is of the first to wake. The others follow it in turn.
    const Choice choice = chooser.Choose(((ChoiceSet{1} << (count - 1)) - 1) << kFirstAlternative);
    const unsigned first = choice == 0 ? 0 : choice - kFirstAlternative + 1;
    for (unsigned place = 0; waiters != 0; ++place, waiters &= waiters - 1) {
      if ((place + count - first) % count >= most) woken &= ~(waiters & -waiters);
    }
  }
  machine.RecordStep("notifies", {woken != 0 ? Touch::Kind::kChanges : Touch::Kind::kWrites, AddressOf(object)});
  scheduler.Wake(woken);
  return std::popcount(woken);
}

int AsC11(int error) {
  return error == 0 ? thrd_success : error == EBUSY ? thrd_busy : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

long Futex(Site site, std::uint32_t* word, int operation, std::uint32_t value, const timespec* limit) {
  const int command = operation & FUTEX_CMD_MASK;
  if (AddressOf(word) % sizeof *word != 0) return WithErrno(EINVAL);
  // The kernel wakes one waiter even when it is asked for none.
  if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) return WakeFutex(site, word, std::max(value, 1U));
  if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
    FailUnmodelled(site, fmt::format("futex operation {}", command));
  if (limit != nullptr && (!IsValid(limit) || limit->tv_sec < 0)) return WithErrno(EINVAL);
  const Timeout timeout = limit == nullptr        ? kNoTimeout
                          : command == FUTEX_WAIT ? Timeout{true, ToNs(*limit)}
                                                  : Timeout::Until(limit);
  return WithErrno(AwaitFutex(site, word, value, timeout));
}

// Conditions have no state, only waiters. These are POSIX's, C11's and libstdc++'s.
#define HEAPHAMMER_NOTIFY_STAND_INS(one, all)                                \
  HEAPHAMMER_STAND_IN(one)(void* condition) { return Signal(condition, 1); } \
  HEAPHAMMER_STAND_IN(all)(void* condition) { return Signal(condition, kThreads); }

HEAPHAMMER_NOTIFY_STAND_INS(pthread_cond_signal, pthread_cond_broadcast)
HEAPHAMMER_NOTIFY_STAND_INS(cnd_signal, cnd_broadcast)
HEAPHAMMER_NOTIFY_STAND_INS(_ZNSt18condition_variable10notify_oneEv, _ZNSt18condition_variable10notify_allEv)

HEAPHAMMER_STAND_IN(pthread_cond_wait)(void* condition, pthread_mutex_t* mutex) {
  return Wait(CallSite(), condition, mutex);
}
HEAPHAMMER_STAND_IN(pthread_cond_timedwait)(void* condition, pthread_mutex_t* mutex, timespec* time) {
  return Wait(CallSite(), condition, mutex, time);
}
HEAPHAMMER_STAND_IN(pthread_cond_clockwait)(void* condition, pthread_mutex_t* mutex, clockid_t /*clock*/,
                                            timespec* time) {
  return Wait(CallSite(), condition, mutex, time);
}
HEAPHAMMER_STAND_IN(cnd_wait)(void* condition, pthread_mutex_t* mutex) {
  return AsC11(Wait(CallSite(), condition, mutex));
}
HEAPHAMMER_STAND_IN(cnd_timedwait)(void* condition, pthread_mutex_t* mutex, timespec* time) {
  return AsC11(Wait(CallSite(), condition, mutex, time));
}
HEAPHAMMER_STAND_IN(_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)
(void* condition, std::unique_lock<std::mutex>& lock) { Wait(CallSite(), condition, lock.mutex()->native_handle()); }

// Making one counts as a write, so that a use beside it is a race.
#define HEAPHAMMER_CONDITION_STAND_IN(name) \
  HEAPHAMMER_STAND_IN(name)(char* condition) { return (Put(condition, 0), 0); }

HEAPHAMMER_CONDITION_STAND_IN(pthread_cond_init)
HEAPHAMMER_CONDITION_STAND_IN(cnd_init)
HEAPHAMMER_CONDITION_STAND_IN(_ZNSt18condition_variableC1Ev)
HEAPHAMMER_CONSTANT_STAND_IN(pthread_cond_destroy, 0)
HEAPHAMMER_CONSTANT_STAND_IN(cnd_destroy, 0)
HEAPHAMMER_CONSTANT_STAND_IN(_ZNSt18condition_variableD1Ev, 0)

HEAPHAMMER_STAND_IN(pthread_barrier_init)(Barrier* barrier, void* /*attributes*/, unsigned parties) {
  if (parties != 0) Put(barrier, {parties, 0, {}, 0});
  return parties != 0 ? 0 : EINVAL;
}
HEAPHAMMER_STAND_IN(pthread_barrier_wait)(Barrier* barrier) { return AwaitBarrier(CallSite(), barrier); }
HEAPHAMMER_CONSTANT_STAND_IN(pthread_barrier_destroy, 0)

#define HEAPHAMMER_FUTURE_STAND_IN(name)                                                                                       \
  HEAPHAMMER_STAND_IN(                                                                                                         \
      _ZNSt28__atomic_futex_unsigned_base##name##EPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE) \
  (void* /*self*/, std::uint32_t* word, std::uint32_t value, bool has_deadline, long seconds, long ns) {                       \
    return AwaitFutexUntil(word, value, has_deadline, {seconds, ns});                                                          \
  }

HEAPHAMMER_FUTURE_STAND_IN(19_M_futex_wait_until)
HEAPHAMMER_FUTURE_STAND_IN(26_M_futex_wait_until_steady)
HEAPHAMMER_STAND_IN(_ZNSt28__atomic_futex_unsigned_base19_M_futex_notify_allEPj)(std::uint32_t* word) {
  WakeFutex(CallSite(), word, kThreads);
}

}  // namespace heaphammer::check
