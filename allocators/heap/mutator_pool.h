#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "allocators/heap/mutator.h"

namespace heaphammer {

// Mutators for tasks, which cannot know what thread they will run on. Each thread gets one on first use, and it counts
// as blocked between tasks, so a worker that idles in the scheduler holds up no collection:
//
//   pool.Run([&](Mutator& m) {
//     ...
//     const Blocking waiting(m);  // While it waits, this thread may run other tasks, which call Run again.
//     tbb::parallel_invoke(left, right);
//   });
//
// Destroying the pool is a safepoint of the thread that does it.
template <class M = Mutator>
class MutatorPool {
 public:
  explicit MutatorPool(Heap& heap) : heap_(heap) {}

  // Returns what `task` does, which must not be a Ref.
  template <class Task>
  auto Run(Task&& task) {
    static_assert(!kIsRef<std::invoke_result_t<Task, M&>>, "a Ref would not survive the task's end: return a Global");
    M& mutator = OfThisThread();
    const Resumed running(mutator);
    return std::forward<Task>(task)(mutator);
  }

 private:
  M& OfThisThread() {
    thread_local std::pair<std::uint64_t, M*> latest;
    if (latest.first == serial_) return *latest.second;
    // Attaching may wait for a collection, so it is done outside the lock.
    std::unique_ptr<M>& entry = [this]() -> auto& {
      const std::lock_guard lock(mutex_);
      return mutators_[std::this_thread::get_id()];
    }();
    if (!entry) {
      entry = std::make_unique<M>(heap_);
      ThreadOf(*entry).Leave();
    }
    latest = {serial_, entry.get()};
    return *entry;
  }

  static inline std::atomic<std::uint64_t> pools = 0;

  Heap& heap_;
  const std::uint64_t serial_ = ++pools;
  std::mutex mutex_;
  std::unordered_map<std::thread::id, std::unique_ptr<M>> mutators_;
};

}  // namespace heaphammer
