// How stand-ins wait and wake. A lock keeps its state in the subject's own object, and so is undone with it.
#pragma once

#include "harness/check/hooks/hook.h"

namespace heaphammer::check {

// How long a call is willing to wait.
struct Timeout {
  static Timeout Until(const timespec* deadline) { return {true, Process::Get().NsUntil(*deadline)}; }

  bool waits = true;
  std::optional<std::uint64_t> ns{};
};
inline constexpr Timeout kNoTimeout;
inline constexpr Timeout kTryOnce = {.waits = false};

inline bool IsValid(const timespec* time) { return time->tv_nsec >= 0 && time->tv_nsec < std::int64_t{kNsPerSecond}; }

// A scheduling point before the use of a lock, or of a condition, whose first `bytes` may then change.
void ArriveAtObject(Site site, const volatile void* object, std::size_t bytes);

// Waits for another thread to wake the object. With a time limit, the others get one chance to. Returns whether it was
// woken.
bool Sleep(Site site, const volatile void* object, Timeout timeout);
// The same for a wait that may also return for no reason.
bool SleepLightly(Site site, const volatile void* object, Timeout timeout);

// Wakes up to `most` of the object's waiters, whichever the chooser likes. Returns how many.
int Notify(const volatile void* object, unsigned most);

// Returns 0 once `is_free` holds, and has then acquired the object. Otherwise it returns EBUSY or ETIMEDOUT.
template <class IsFree>
int Await(Site site, const volatile void* object, std::size_t bytes, Timeout timeout, IsFree is_free,
          Touch::Kind waiting = Touch::Kind::kReads) {
  ArriveAtObject(site, object, bytes);
  while (!is_free()) {
    if (!timeout.waits) {
      machine.RecordStep("fails to take", {Touch::Kind::kReads, AddressOf(object)});
      return EBUSY;
    }
    machine.RecordStep("waits for", {waiting, AddressOf(object)});
    Sleep(site, object, timeout);
    if (timeout.ns && !is_free()) {
      machine.RecordStep("gives up waiting for", {Touch::Kind::kReads, AddressOf(object)});
      Process::Get().PassTime(*timeout.ns);
      return ETIMEDOUT;
    }
  }
  Acquire(object);
  return 0;
}

inline void ReportChange(const char* name, const volatile void* object, Touch::Kind kind = Touch::Kind::kChanges) {
  machine.RecordStep(name, {kind, AddressOf(object)});
}

// Releases the object, and lets its waiters try again.
inline void Publish(const char* name, const volatile void* object, Touch::Kind kind = Touch::Kind::kChanges) {
  ReportChange(name, object, kind);
  Release(object);
  scheduler.Wake(scheduler.WaitersFor(AddressOf(object)));
}

// Turns an error number into what C11's functions return.
int AsC11(int error);

int LockMutex(Site site, pthread_mutex_t* mutex, Timeout timeout);
int UnlockMutex(Site site, pthread_mutex_t* mutex);

// The system call. It returns what `syscall` does.
long Futex(Site site, std::uint32_t* word, int operation, std::uint32_t value, const timespec* limit);

}  // namespace heaphammer::check
