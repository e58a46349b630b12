// Hooks for locks and waits. An object's state is kept in the object, and so is undone with the plugin's memory.
// A wait with a time limit lets the other threads run once and then times out, which is always a legal outcome.
#include <fmt/core.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <threads.h>

#include <cerrno>
#include <mutex>

#include "harness/check/machine/hooks.h"

namespace heaphammer::check {
namespace {

struct Patience {
  bool waits = true;
  const timespec* deadline = nullptr;
};
constexpr Patience kForEver;
constexpr Patience kTryOnce = {.waits = false};

void ArriveAtObject(const void* code, const volatile void* object) {
  machine.Arrive(code);
  static_cast<void>(*static_cast<const volatile char*>(object));  // A wild pointer crashes here, as it would.
  machine.Vet(AddressOf(object), 1, true, AddressOf(code));
  // The object must have been made before, and must not be freed beside, this use.
  if (machine.races.enabled()) {
    machine.Access(AddressOf(object), 1, false, AddressOf(code));
  }
}

void Report(const char* name, const volatile void* object) {
  machine.Did({Event::Kind::kOther, name, AddressOf(object)});
}

// Returns 0 once `is_free` holds, or else EBUSY or ETIMEDOUT.
template <class IsFree>
int Await(const void* code, const volatile void* object, Patience patience, IsFree is_free) {
  ArriveAtObject(code, object);
  while (!is_free()) {
    Report(patience.waits ? "waits for" : "fails to take", object);
    if (!patience.waits) return EBUSY;
    if (patience.deadline != nullptr) {
      Idle(code, "time passes", NsUntil(*patience.deadline));
      if (!is_free()) return ETIMEDOUT;
    } else {
      machine.Block(AddressOf(object));
    }
  }
  machine.Acquire(AddressOf(object));
  return 0;
}

void Publish(const char* name, const volatile void* object) {
  Report(name, object);
  machine.Release(AddressOf(object));
  machine.Wake(AddressOf(object));
}

template <class T>
int Initialise(const void* code, T* object) {
  machine.Access(AddressOf(object), sizeof(T), true, AddressOf(code));
  *object = T{};
  return 0;
}

int Lock(const void* code, pthread_mutex_t* mutex, Patience patience) {
  auto& state = mutex->__data;
  const auto self = static_cast<int>(ThreadId());
  if (state.__owner < 0) machine.FailAt(AddressOf(code), "lock", Fault::kCrash, "a mutex is not initialised, or freed");
  if (state.__owner == self && state.__kind == PTHREAD_MUTEX_ERRORCHECK && patience.waits) return EDEADLK;
  const int error = Await(code, mutex, patience, [&] {
    return state.__owner == 0 || (state.__owner == self && state.__kind == PTHREAD_MUTEX_RECURSIVE);
  });
  if (error != 0) return error;
  state.__owner = self;
  ++state.__count;
  Report("lock", mutex);
  return 0;
}

int Unlock(const void* code, pthread_mutex_t* mutex) {
  ArriveAtObject(code, mutex);
  auto& state = mutex->__data;
  if (state.__owner != static_cast<int>(ThreadId())) {
    if (state.__kind == PTHREAD_MUTEX_ERRORCHECK) return EPERM;
    machine.FailAt(AddressOf(code), "unlock", Fault::kCrash,
                   fmt::format("{} unlocks {}, which it does not hold", ThreadName(machine.self().thread),
                               machine.NameOf(AddressOf(mutex))));
  }
  if (--state.__count == 0) state.__owner = 0;
  Publish("unlock", mutex);
  return 0;
}

// A count of free places: a semaphore, or a spin lock with one.
int TakePlace(const void* code, volatile int* places, Patience patience) {
  const int error = Await(code, places, patience, [&] { return *places > 0; });
  if (error != 0) return error;
  *places = *places - 1;
  Report("take", places);
  return 0;
}

int GivePlace(const void* code, volatile int* places) {
  ArriveAtObject(code, places);
  *places = *places + 1;
  Publish("give", places);
  return 0;
}

struct SharedLock {
  int holders;  // -1 for a writer.
  int readers_clock;
};

int LockShared(const void* code, SharedLock* lock, Patience patience) {
  const int error = Await(code, lock, patience, [&] { return lock->holders >= 0; });
  if (error != 0) return error;
  ++lock->holders;
  Report("lock shared", lock);
  return 0;
}

int LockExclusive(const void* code, SharedLock* lock, Patience patience) {
  const int error = Await(code, lock, patience, [&] { return lock->holders == 0; });
  if (error != 0) return error;
  lock->holders = -1;
  machine.Acquire(AddressOf(&lock->readers_clock));
  Report("lock", lock);
  return 0;
}

int Wait(const void* code, void* condition, pthread_mutex_t* mutex, const timespec* deadline = nullptr) {
  Unlock(code, mutex);
  Report("waits for", condition);
  deadline == nullptr ? machine.Block(AddressOf(condition)) : Idle(code, "time passes", NsUntil(*deadline));
  Lock(code, mutex, kForEver);
  return deadline == nullptr ? 0 : ETIMEDOUT;
}

int Notify(const void* code, void* condition, unsigned most) {
  machine.Arrive(code);
  Report("notify", condition);
  return static_cast<int>(machine.Wake(AddressOf(condition), most));
}

// The guard of a function-local static, whose first byte the compiler reads, or a once flag.
struct Once {
  bool done;
  bool running;
};

bool BeginOnce(const void* code, Once* once) {
  Await(code, once, kForEver, [&] { return !once->running; });
  once->running = !once->done;
  Report(once->running ? "begins to initialise" : "finds initialised", once);
  return once->running;
}

void EndOnce(const void* code, Once* once, bool done) {
  machine.Arrive(code);
  *once = {.done = done, .running = false};
  Publish("has initialised", once);
}

int RunOnce(const void* code, Once* once, void (*function)()) {
  if (!BeginOnce(code, once)) return 0;
  try {
    function();
  } catch (...) {
    EndOnce(code, once, false);
    throw;
  }
  EndOnce(code, once, true);
  return 0;
}

int WithErrno(int error) {
  if (error != 0) errno = error == EBUSY ? EAGAIN : error;
  return error == 0 ? 0 : -1;
}

int AsC11(int error) { return error == 0 ? thrd_success : error == EBUSY ? thrd_busy : thrd_timedout; }

long Futex(const void* code, std::uint32_t* word, int command, std::uint32_t value, const timespec* limit) {
  if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) return Notify(code, word, value);
  if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
    machine.Fail(Fault::kUnmodelled, fmt::format("futex operation {}", command));
  }
  machine.Arrive(code);
  Report(*word == value ? "waits for" : "need not wait for", word);
  if (*word != value) return WithErrno(EAGAIN);
  if (limit == nullptr) {
    machine.Block(AddressOf(word));
    return 0;
  }
  Idle(code, "time passes", command == FUTEX_WAIT ? ToNs(*limit) : NsUntil(*limit));
  return WithErrno(ETIMEDOUT);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): an argument is a type.
#define HEAPHAMMER_WAITING_HOOKS(T, plain, trying, timed, clocked, take, result)                    \
  HEAPHAMMER_HOOK(plain)(T * object) { return result(take(HEAPHAMMER_CALLER, object, kForEver)); }  \
  HEAPHAMMER_HOOK(trying)(T * object) { return result(take(HEAPHAMMER_CALLER, object, kTryOnce)); } \
  HEAPHAMMER_HOOK(timed)(T * object, timespec * time) {                                             \
    return result(take(HEAPHAMMER_CALLER, object, {true, time}));                                   \
  }                                                                                                 \
  HEAPHAMMER_HOOK(clocked)(T * object, clockid_t, timespec * time) {                                \
    return result(take(HEAPHAMMER_CALLER, object, {true, time}));                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

HEAPHAMMER_WAITING_HOOKS(pthread_mutex_t, pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_timedlock,
                         pthread_mutex_clocklock, Lock, +)
HEAPHAMMER_WAITING_HOOKS(SharedLock, pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_timedrdlock,
                         pthread_rwlock_clockrdlock, LockShared, +)
HEAPHAMMER_WAITING_HOOKS(SharedLock, pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_timedwrlock,
                         pthread_rwlock_clockwrlock, LockExclusive, +)
HEAPHAMMER_WAITING_HOOKS(int, sem_wait, sem_trywait, sem_timedwait, sem_clockwait, TakePlace, WithErrno)

HEAPHAMMER_HOOK(pthread_mutex_init)(pthread_mutex_t* mutex, const pthread_mutexattr_t* attributes) {
  Initialise(HEAPHAMMER_CALLER, mutex);
  return attributes == nullptr ? 0 : pthread_mutexattr_gettype(attributes, &mutex->__data.__kind);
}
HEAPHAMMER_HOOK(pthread_mutex_unlock)(pthread_mutex_t* mutex) { return Unlock(HEAPHAMMER_CALLER, mutex); }

HEAPHAMMER_HOOK(pthread_rwlock_init)(SharedLock* lock) { return Initialise(HEAPHAMMER_CALLER, lock); }
HEAPHAMMER_HOOK(pthread_rwlock_unlock)(SharedLock* lock) {
  ArriveAtObject(HEAPHAMMER_CALLER, lock);
  if (lock->holders < 0) {
    lock->holders = 0;
    Publish("unlock", lock);
    return 0;
  }
  // Readers are ordered before later writers, but not among themselves.
  --lock->holders;
  Report("unlock shared", lock);
  machine.Release(AddressOf(&lock->readers_clock));
  machine.Wake(AddressOf(lock));
  return 0;
}

HEAPHAMMER_HOOK(pthread_spin_init)(int* lock) { return (*lock = 1, 0); }
HEAPHAMMER_HOOK(pthread_spin_lock)(int* lock) { return TakePlace(HEAPHAMMER_CALLER, lock, kForEver); }
HEAPHAMMER_HOOK(pthread_spin_trylock)(int* lock) { return TakePlace(HEAPHAMMER_CALLER, lock, kTryOnce); }
HEAPHAMMER_HOOK(pthread_spin_unlock)(int* lock) { return GivePlace(HEAPHAMMER_CALLER, lock); }
HEAPHAMMER_HOOK(sem_init)(int* semaphore, int /*shared*/, int places) { return (*semaphore = places, 0); }
HEAPHAMMER_HOOK(sem_post)(int* semaphore) { return GivePlace(HEAPHAMMER_CALLER, semaphore); }

HEAPHAMMER_HOOK(mtx_init)(pthread_mutex_t* mutex, int type) {
  Initialise(HEAPHAMMER_CALLER, mutex);
  if ((type & mtx_recursive) != 0) mutex->__data.__kind = PTHREAD_MUTEX_RECURSIVE;
  return AsC11(0);
}
HEAPHAMMER_HOOK(mtx_lock)(pthread_mutex_t* mutex) { return AsC11(Lock(HEAPHAMMER_CALLER, mutex, kForEver)); }
HEAPHAMMER_HOOK(mtx_trylock)(pthread_mutex_t* mutex) { return AsC11(Lock(HEAPHAMMER_CALLER, mutex, kTryOnce)); }
HEAPHAMMER_HOOK(mtx_timedlock)(pthread_mutex_t* mutex, timespec* time) {
  return AsC11(Lock(HEAPHAMMER_CALLER, mutex, {true, time}));
}
HEAPHAMMER_HOOK(mtx_unlock)(pthread_mutex_t* mutex) { return Unlock(HEAPHAMMER_CALLER, mutex); }

// Condition variables: POSIX's, C11's and libstdc++'s. They have no state, only waiters.
#define HEAPHAMMER_NOTIFY_HOOKS(one, all)                                                        \
  HEAPHAMMER_HOOK(one)(void* condition) { return (Notify(HEAPHAMMER_CALLER, condition, 1), 0); } \
  HEAPHAMMER_HOOK(all)(void* condition) { return (Notify(HEAPHAMMER_CALLER, condition, kFibers), 0); }

HEAPHAMMER_NOTIFY_HOOKS(pthread_cond_signal, pthread_cond_broadcast)
HEAPHAMMER_NOTIFY_HOOKS(cnd_signal, cnd_broadcast)
HEAPHAMMER_NOTIFY_HOOKS(_ZNSt18condition_variable10notify_oneEv, _ZNSt18condition_variable10notify_allEv)

HEAPHAMMER_HOOK(pthread_cond_wait)(void* condition, pthread_mutex_t* mutex) {
  return Wait(HEAPHAMMER_CALLER, condition, mutex);
}
HEAPHAMMER_HOOK(pthread_cond_timedwait)(void* condition, pthread_mutex_t* mutex, timespec* time) {
  return Wait(HEAPHAMMER_CALLER, condition, mutex, time);
}
HEAPHAMMER_HOOK(pthread_cond_clockwait)(void* condition, pthread_mutex_t* mutex, clockid_t /*clock*/, timespec* time) {
  return Wait(HEAPHAMMER_CALLER, condition, mutex, time);
}
HEAPHAMMER_HOOK(cnd_wait)(void* condition, pthread_mutex_t* mutex) { return Wait(HEAPHAMMER_CALLER, condition, mutex); }
HEAPHAMMER_HOOK(cnd_timedwait)(void* condition, pthread_mutex_t* mutex, timespec* time) {
  return AsC11(Wait(HEAPHAMMER_CALLER, condition, mutex, time));
}
HEAPHAMMER_HOOK(_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)
(void* condition, std::unique_lock<std::mutex>& lock) {
  Wait(HEAPHAMMER_CALLER, condition, lock.mutex()->native_handle());
}

#define HEAPHAMMER_EMPTY_HOOK(name) \
  HEAPHAMMER_HOOK(name)() { return 0; }

HEAPHAMMER_EMPTY_HOOK(pthread_mutex_destroy)
HEAPHAMMER_EMPTY_HOOK(pthread_rwlock_destroy)
HEAPHAMMER_EMPTY_HOOK(pthread_spin_destroy)
HEAPHAMMER_EMPTY_HOOK(pthread_cond_init)
HEAPHAMMER_EMPTY_HOOK(pthread_cond_destroy)
HEAPHAMMER_EMPTY_HOOK(sem_destroy)
HEAPHAMMER_EMPTY_HOOK(mtx_destroy)
HEAPHAMMER_EMPTY_HOOK(cnd_init)
HEAPHAMMER_EMPTY_HOOK(cnd_destroy)
HEAPHAMMER_EMPTY_HOOK(_ZNSt18condition_variableC1Ev)
HEAPHAMMER_EMPTY_HOOK(_ZNSt18condition_variableD1Ev)

HEAPHAMMER_HOOK(__cxa_guard_acquire)(Once* guard) { return BeginOnce(HEAPHAMMER_CALLER, guard) ? 1 : 0; }
HEAPHAMMER_HOOK(__cxa_guard_release)(Once* guard) { EndOnce(HEAPHAMMER_CALLER, guard, true); }
HEAPHAMMER_HOOK(__cxa_guard_abort)(Once* guard) { EndOnce(HEAPHAMMER_CALLER, guard, false); }
HEAPHAMMER_HOOK(pthread_once)(Once* once, void (*function)()) { return RunOnce(HEAPHAMMER_CALLER, once, function); }
HEAPHAMMER_HOOK(call_once)(Once* once, void (*function)()) { RunOnce(HEAPHAMMER_CALLER, once, function); }

// std::atomic::wait and notify come here.
HEAPHAMMER_HOOK(syscall)(long number, std::uint32_t* word, int operation, std::uint32_t value, timespec* limit)->long {
  if (number == SYS_gettid) return ThreadId();
  if (number != SYS_futex) machine.Fail(Fault::kUnmodelled, fmt::format("system call {}", number));
  return Futex(HEAPHAMMER_CALLER, word, operation & FUTEX_CMD_MASK, value, limit);
}

}  // namespace heaphammer::check
