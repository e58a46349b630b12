// Stand-ins for mutexes, shared locks, spin locks, semaphores and once flags.
#include <fmt/core.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include <climits>

#include "harness/check/hooks/waits.h"
#include "harness/check/machine/threads.h"

namespace heaphammer::check {
namespace {

// Who holds a lock. A child of fork keeps its thread's place, and so may unlock what its parent locked.
int Owner() { return scheduler.self().thread + 1; }

[[noreturn]] void FailNotHeld(Site site, const volatile void* lock) {
  machine.FailAt(site, "unlock", Fault::kCrash,
                 fmt::format("{} unlocks {}, which it does not hold", ThreadName(scheduler.self().thread),
                             NameOf(AddressOf(lock))));
}

// A count of free places: a semaphore, or a spin lock with one.
int TakePlace(Site site, int* places, Timeout timeout) {
  const int error = Await(site, places, sizeof *places, timeout, [&] { return *places > 0; });
  if (error != 0) return error;
  --*places;
  ReportChange("take", places);
  return 0;
}

int GivePlace(Site site, int* places) {
  ArriveAtObject(site, places, sizeof *places);
  if (*places == SEM_VALUE_MAX) return EOVERFLOW;
  ++*places;
  Publish("give", places);
  return 0;
}

int AsSemaphore(int error) { return WithErrno(error == EBUSY ? EAGAIN : error); }

struct SharedLock {
  int readers;
  int writer;
  int readers_clock;
};

int LockShared(Site site, SharedLock* lock, Timeout timeout) {
  if (lock->writer == Owner() && timeout.waits) return EDEADLK;
  const int error = Await(site, lock, sizeof *lock, timeout, [&] { return lock->writer == 0; });
  if (error != 0) return error;
  ++lock->readers;
  ReportChange("lock shared", lock);
  return 0;
}

int LockExclusive(Site site, SharedLock* lock, Timeout timeout) {
  if (lock->writer == Owner() && timeout.waits) return EDEADLK;
  const int error = Await(site, lock, sizeof *lock, timeout, [&] { return lock->writer == 0 && lock->readers == 0; });
  if (error != 0) return error;
  lock->writer = Owner();
  Acquire(&lock->readers_clock);
  ReportChange("lock", lock);
  return 0;
}

int UnlockShared(Site site, SharedLock* lock) {
  ArriveAtObject(site, lock, sizeof *lock);
  if (lock->writer == Owner()) {
    lock->writer = 0;
    Publish("unlock", lock);
    return 0;
  }
  if (lock->readers == 0) FailNotHeld(site, lock);
  // Readers are ordered before later writers, but not among themselves.
  --lock->readers;
  ReportChange("unlock shared", lock);
  Release(&lock->readers_clock);
  scheduler.Wake(scheduler.WaitersFor(AddressOf(lock)));
  return 0;
}

// The guard of a function-local static, whose first byte the compiler reads, or a once flag.
struct Once {
  bool done;
  bool running;
};

bool BeginOnce(Site site, Once* once) {
  Await(site, once, sizeof *once, kNoTimeout, [&] { return !once->running; });
  if (once->done) {
    machine.RecordStep("finds initialised", {Touch::Kind::kReads, AddressOf(once)});
    return false;
  }
  once->running = true;
  ReportChange("begins to initialise", once);
  return true;
}

void EndOnce(Site site, Once* once, bool done) {
  ArriveAtObject(site, once, sizeof *once);
  *once = {.done = done, .running = false};
  Publish("has initialised", once);
}

int RunOnce(Site site, Once* once, void (*function)()) {
  if (!BeginOnce(site, once)) return 0;
  try {
    function();
  } catch (...) {
    EndOnce(site, once, false);
    throw;
  }
  EndOnce(site, once, true);
  return 0;
}

int InitialiseMutex(pthread_mutex_t* mutex, int kind) {
  Put(mutex, {});
  mutex->__data.__kind = kind;
  return 0;
}

// A deadline is looked at only if the call would have to wait.
template <class T>
int TakeBy(const timespec* deadline, T* object, int (*take)(Site, T*, Timeout)) {
  if (IsValid(deadline)) return take(CallSite(), object, Timeout::Until(deadline));
  const int error = take(CallSite(), object, kTryOnce);
  return error == EBUSY ? EINVAL : error;
}

}  // namespace

int LockMutex(Site site, pthread_mutex_t* mutex, Timeout timeout) {
  auto& state = mutex->__data;
  if (state.__owner == Owner() && state.__kind == PTHREAD_MUTEX_ERRORCHECK && timeout.waits) return EDEADLK;
  const auto is_free = [&] {
    if (state.__owner < 0 || state.__owner > static_cast<int>(kThreads)) {
      machine.FailAt(site, "lock", Fault::kCrash,
                     fmt::format("the mutex {} is not initialised", NameOf(AddressOf(mutex))));
    }
    return state.__owner == 0 || (state.__owner == Owner() && state.__kind == PTHREAD_MUTEX_RECURSIVE);
  };
  using enum Touch::Kind;
  const bool insists = timeout.waits && !timeout.ns;
  const int error = Await(site, mutex, sizeof *mutex, timeout, is_free, insists ? kWaitsToLock : kReads);
  if (error != 0) return error;
  state.__owner = Owner();
  ++state.__count;
  ReportChange("lock", mutex, insists ? kLocks : kChanges);
  return 0;
}

int UnlockMutex(Site site, pthread_mutex_t* mutex) {
  ArriveAtObject(site, mutex, sizeof *mutex);
  auto& state = mutex->__data;
  if (state.__owner != Owner()) {
    if (state.__kind == PTHREAD_MUTEX_ERRORCHECK || state.__kind == PTHREAD_MUTEX_RECURSIVE) return EPERM;
    FailNotHeld(site, mutex);
  }
  if (--state.__count == 0) state.__owner = 0;
  Publish("unlock", mutex, Touch::Kind::kUnlocks);
  return 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses): an argument is a type.
#define HEAPHAMMER_TAKING_STAND_INS(T, plain, trying, timed, clocked, take, result)                      \
  HEAPHAMMER_STAND_IN(plain)(T * object) { return result(take(CallSite(), object, kNoTimeout)); }        \
  HEAPHAMMER_STAND_IN(trying)(T * object) { return result(take(CallSite(), object, kTryOnce)); }         \
  HEAPHAMMER_STAND_IN(timed)(T * object, timespec * time) { return result(TakeBy(time, object, take)); } \
  HEAPHAMMER_STAND_IN(clocked)(T * object, clockid_t, timespec * time) { return result(TakeBy(time, object, take)); }
// NOLINTEND(bugprone-macro-parentheses)

HEAPHAMMER_TAKING_STAND_INS(pthread_mutex_t, pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_timedlock,
                            pthread_mutex_clocklock, LockMutex, +)
HEAPHAMMER_TAKING_STAND_INS(SharedLock, pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_timedrdlock,
                            pthread_rwlock_clockrdlock, LockShared, +)
HEAPHAMMER_TAKING_STAND_INS(SharedLock, pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_timedwrlock,
                            pthread_rwlock_clockwrlock, LockExclusive, +)
HEAPHAMMER_TAKING_STAND_INS(int, sem_wait, sem_trywait, sem_timedwait, sem_clockwait, TakePlace, AsSemaphore)

HEAPHAMMER_STAND_IN(pthread_mutex_init)(pthread_mutex_t* mutex, const pthread_mutexattr_t* attributes) {
  int kind = PTHREAD_MUTEX_DEFAULT;
  if (attributes != nullptr) pthread_mutexattr_gettype(attributes, &kind);
  return InitialiseMutex(mutex, kind);
}
HEAPHAMMER_STAND_IN(pthread_mutex_unlock)(pthread_mutex_t* mutex) { return UnlockMutex(CallSite(), mutex); }
HEAPHAMMER_STAND_IN(pthread_mutex_destroy)(pthread_mutex_t* mutex) {
  if (mutex->__data.__owner != 0) return EBUSY;
  Write(mutex, sizeof *mutex, CallSite());
  return 0;
}

HEAPHAMMER_STAND_IN(mtx_init)(pthread_mutex_t* mutex, int type) {
  return AsC11(InitialiseMutex(mutex, (type & mtx_recursive) != 0 ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_DEFAULT));
}
HEAPHAMMER_STAND_IN(mtx_lock)(pthread_mutex_t* mutex) { return AsC11(LockMutex(CallSite(), mutex, kNoTimeout)); }
HEAPHAMMER_STAND_IN(mtx_trylock)(pthread_mutex_t* mutex) { return AsC11(LockMutex(CallSite(), mutex, kTryOnce)); }
HEAPHAMMER_STAND_IN(mtx_timedlock)(pthread_mutex_t* mutex, timespec* time) {
  return AsC11(TakeBy(time, mutex, LockMutex));
}
HEAPHAMMER_STAND_IN(mtx_unlock)(pthread_mutex_t* mutex) { return AsC11(UnlockMutex(CallSite(), mutex)); }
HEAPHAMMER_STAND_IN(mtx_destroy)(pthread_mutex_t* mutex) { __wrap_pthread_mutex_destroy(mutex); }

HEAPHAMMER_STAND_IN(pthread_rwlock_init)(SharedLock* lock) { return (Put(lock, {}), 0); }
HEAPHAMMER_STAND_IN(pthread_rwlock_unlock)(SharedLock* lock) { return UnlockShared(CallSite(), lock); }
HEAPHAMMER_CONSTANT_STAND_IN(pthread_rwlock_destroy, 0)

HEAPHAMMER_STAND_IN(pthread_spin_init)(int* lock) { return (Put(lock, 1), 0); }
HEAPHAMMER_STAND_IN(pthread_spin_lock)(int* lock) { return TakePlace(CallSite(), lock, kNoTimeout); }
HEAPHAMMER_STAND_IN(pthread_spin_trylock)(int* lock) { return TakePlace(CallSite(), lock, kTryOnce); }
HEAPHAMMER_STAND_IN(pthread_spin_unlock)(int* lock) { return GivePlace(CallSite(), lock); }
HEAPHAMMER_CONSTANT_STAND_IN(pthread_spin_destroy, 0)

HEAPHAMMER_STAND_IN(sem_init)(int* semaphore, int /*shared*/, unsigned places) {
  if (places <= SEM_VALUE_MAX) Put(semaphore, static_cast<int>(places));
  return WithErrno(places <= SEM_VALUE_MAX ? 0 : EINVAL);
}
HEAPHAMMER_STAND_IN(sem_post)(int* semaphore) { return WithErrno(GivePlace(CallSite(), semaphore)); }
HEAPHAMMER_STAND_IN(sem_getvalue)(int* semaphore, int* places) {
  const Site site = CallSite();
  ArriveAtObject(site, semaphore, sizeof *semaphore);
  machine.RecordStep("reads", {Touch::Kind::kReads, AddressOf(semaphore)});
  return (Put(places, *semaphore, site), 0);
}
HEAPHAMMER_CONSTANT_STAND_IN(sem_destroy, 0)

HEAPHAMMER_STAND_IN(__cxa_guard_acquire)(Once* guard) { return BeginOnce(CallSite(), guard) ? 1 : 0; }
HEAPHAMMER_STAND_IN(__cxa_guard_release)(Once* guard) { EndOnce(CallSite(), guard, true); }
HEAPHAMMER_STAND_IN(__cxa_guard_abort)(Once* guard) { EndOnce(CallSite(), guard, false); }
HEAPHAMMER_STAND_IN(pthread_once)(Once* once, void (*function)()) { return RunOnce(CallSite(), once, function); }
HEAPHAMMER_STAND_IN(call_once)(Once* once, void (*function)()) { RunOnce(CallSite(), once, function); }

}  // namespace heaphammer::check
