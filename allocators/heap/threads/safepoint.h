#pragma once

#include <atomic>

#include "allocators/collectors/gang.h"
#include "allocators/platform/range.h"

namespace heaphammer {

// Stops the world. A thread is either running, and may touch the heap, or not: parked, blocked or detached.
//
// Enter and TryRequest are Dekker's protocol, so both flags are seq_cst: each side raises its own and then reads the
// other's. Through the same accesses the stopper acquires all that mutators wrote, and they all that it wrote.
//
// Waking more threads than there are cores, only to stop them again, can take longer than a small scavenge and the
// cycle after it. So while stops come that fast, the surplus threads sit out a few of them on a bench.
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

  // For a thread that is about to leave its core to others.
  void RecallBenched() { bench_.Notify(); }

  // For the stopper: it wins the request, waits for each other thread, does its work, and resumes them.
  bool TryRequest();
  void AwaitStopped(const Running& running);
  void Resume();

  // The longest wait on the bench that has ended since the last call.
  std::uint64_t TakeLongestBenchNs() { return longest_bench_ns_.exchange(0, std::memory_order_relaxed); }

  void SetThreadCount(std::size_t threads);

 private:
  std::uint64_t spin_ns() const;
  void SitOnBench();
  void InjectDelay() const;

  Gang& gang_;
  const unsigned delay_every_;
  const std::size_t cores_;
  Signal stopped_;

  std::atomic<std::uint64_t> resumed_ns_ = 0;  // It also tells one stop from the next.

  // These steer only how threads wait, so they are relaxed.
  std::atomic<std::size_t> threads_ = 0;
  std::atomic<bool> hurried_ = false;     // Whether the latest stop came soon after the one before.
  std::atomic<std::size_t> waiting_ = 0;  // To go on as soon as this stop ends.
  std::atomic<std::size_t> benched_ = 0;  // Since bench_end_ns_ was set.
  std::atomic<std::uint64_t> bench_end_ns_ = 0;
  std::atomic<std::uint64_t> longest_bench_ns_ = 0;

  alignas(kCacheLineBytes) Signal bench_;
  alignas(kCacheLineBytes) std::atomic<bool> requested_ = false;
};

}  // namespace heaphammer
