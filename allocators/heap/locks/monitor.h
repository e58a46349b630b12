#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>

#include "allocators/heap/mutator_events.h"
#include "allocators/objects/word_index.h"
#include "allocators/platform/signal.h"

namespace heaphammer {

class MutatorThread;

// An inflated lock. It does not count recursion: the owner's lock records do.
class Monitor {
 public:
  explicit Monitor(MonitorScheduler* scheduler = nullptr) : scheduler_(scheduler) {}

  // It starts owned, in place of a thin lock.
  void Inherit(const MutatorThread* owner, WordIndex locked, std::uint64_t displaced) {
    owner_ = owner;
    users_ = 1;
    object = locked;
    header = displaced;
  }

  bool IsOwnedBy(const MutatorThread& mutator) const { return owner_.load(std::memory_order_relaxed) == &mutator; }

  // Whether nobody owns it, waits on it or waits for it. For use with the world stopped.
  bool idle() const { return users_ == 0; }

  // These two block the mutator while they wait.
  void Enter(MutatorThread& mutator);
  bool Wait(MutatorThread& mutator, std::optional<std::chrono::nanoseconds> timeout);  // False if the time ran out.

  void Exit();
  void NotifyOne();
  void NotifyAll();

  WordIndex object = 0;                   // A weak root.
  std::atomic<std::uint64_t> header = 0;  // The displaced mark word.

 private:
  struct Waiter {
    std::mutex mutex;
    std::condition_variable woken;
    bool notified = false;
  };

  void Acquire(MutatorThread& mutator);
  void Release();

  MonitorScheduler* const scheduler_;
  std::atomic<const MutatorThread*> owner_ = nullptr;
  std::atomic<int> users_ = 0;  // Changed only by running threads, so a collection sees it settled.
  Signal released_;
  std::list<Waiter*> waiters_;  // Guarded by ownership.
};

}  // namespace heaphammer
