#pragma once

#include <atomic>

#include "allocators/collectors/gang.h"
#include "allocators/platform/range.h"

namespace heaphammer {

// Stops the world. A thread is either running, and may touch the heap, or not: parked, blocked or detached.
//
// Enter and TryRequest are Dekker's protocol, so both flags are seq_cst: each side sets its own flag and then reads the
// other's. The same accesses make the mutators' writes visible to the stopper (the thread that stops the world), and
// the stopper's writes visible to the mutators when they resume.
//
// Waking more threads than there are cores, only to stop them again, can take longer than a small scavenge and the
// allocation that follows it. So while stops are that frequent, the surplus threads are throttled: they sleep through
// several stops.
class Safepoint {
 public:
  // Each mutator's flag: true while it may touch the heap.
  using Running = std::atomic<bool>;

  // For `delay_every`, see HeapStress.
  Safepoint(Gang& gang, unsigned delay_every);

  // Relaxed: a poll that misses the request meets it at the next one.
  bool requested() const { return requested_.load(std::memory_order_relaxed); }

  // Enter and AwaitResume wait for the current stop to end, and help with its collection meanwhile.
  void Enter(Running& running);
  void Leave(Running& running);
  void AwaitResume();

  // A thread calls this when it blocks or detaches, since that frees a core for the throttled threads.
  void WakeThrottled() { throttle_ended_.Notify(); }

  // For the stopper: it wins the request, waits for each other thread, does its work, and resumes them.
  bool TryRequest();
  void AwaitStopped(const Running& running);
  void Resume();

  // The longest sleep of a throttled thread that has ended since the last call.
  std::uint64_t TakeLongestThrottleNs() { return longest_throttle_ns_.exchange(0, std::memory_order_relaxed); }

  void SetThreadCount(std::size_t threads);

 private:
  std::uint64_t spin_ns() const;
  void SleepThrottled();
  void InjectDelay() const;

  Gang& gang_;
  const unsigned delay_every_;
  const std::size_t cores_;
  Signal stopped_;

  std::atomic<std::uint64_t> resumed_ns_ = 0;  // When the last stop ended. It also identifies the current stop.

  // These steer only how threads wait, so they are relaxed.
  std::atomic<std::size_t> threads_ = 0;
  std::atomic<bool> frequent_stops_ = false;  // Whether the latest stop came soon after the one before.
  std::atomic<std::size_t> waiting_ = 0;      // Stopped threads that are not throttled.
  std::atomic<std::size_t> throttled_ = 0;    // Threads throttled since throttle_end_ns_ was set.
  std::atomic<std::uint64_t> throttle_end_ns_ = 0;
  std::atomic<std::uint64_t> longest_throttle_ns_ = 0;

  alignas(kCacheLineBytes) Signal throttle_ended_;
  alignas(kCacheLineBytes) std::atomic<bool> requested_ = false;
};

}  // namespace heaphammer
