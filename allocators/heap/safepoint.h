#pragma once

#include <atomic>

#include "allocators/collectors/gang.h"
#include "allocators/platform/range.h"

namespace heaphammer {

// Stops the world. A thread is either running, and may touch the heap, or not: parked, blocked or detached.
//
// Enter and TryRequest are Dekker's protocol, so both flags are seq_cst: each side raises its own and then reads the
// other's. Through the same accesses the stopper acquires all that mutators wrote, and they all that it wrote.
class Safepoint {
 public:
  // One thread's side.
  using Running = std::atomic<bool>;

  // `delay_every` is HeapStress's.
  Safepoint(Gang& gang, unsigned delay_every);

  // Relaxed: a poll that misses the request meets it at the next one.
  bool requested() const { return requested_.load(std::memory_order_relaxed); }

  // Waits out any stop, helping with the collection.
  void Enter(Running& running);
  void Leave(Running& running);
  void AwaitResume();

  // For the stopper: it wins the request, waits for each other thread, does its work, and resumes them.
  bool TryRequest() { return !requested_.exchange(true); }
  void AwaitStopped(const Running& running);
  void Resume();

  // Waiting threads spin only while each has a core to itself.
  void SetThreadCount(std::size_t threads);

 private:
  void Dawdle() const;

  Gang& gang_;
  const unsigned delay_every_;
  const std::size_t cores_;
  std::atomic<std::uint64_t> spin_ns_ = 0;
  Signal stopped_;
  alignas(kCacheLineBytes) std::atomic<bool> requested_ = false;
};

}  // namespace heaphammer
