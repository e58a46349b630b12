#pragma once

#include <chrono>
#include <mutex>
#include <vector>

#include "allocators/heap/threads/global_roots.h"
#include "allocators/heap/threads/safepoint.h"

namespace heaphammer {

class MutatorThread;

// A heap's mutators and roots, and the means to stop them all.
class World {
 public:
  // While one exists no mutator runs but its maker's, and none attaches or detaches.
  class Stop {
   public:
    // The caller has won the safepoint's request. `self` is its mutator, if that is running.
    Stop(World& world, const MutatorThread* self, std::uint64_t requested_ns = NowNs());
    Stop(const Stop&) = delete;
    Stop& operator=(const Stop&) = delete;
    ~Stop();

    std::uint64_t requested_ns() const { return requested_ns_; }
    std::uint64_t reached_ns() const { return reached_ns_; }
    const std::vector<MutatorThread*>& threads() const { return world_.threads_; }

    std::uint64_t TakeLongestThrottleNs() const { return world_.safepoint_.TakeLongestThrottleNs(); }
    Roots globals() const;
    Roots stacks() const;
    AllocationStats SumAllocationStats() const;
    void ResetAllocationStats() const;

   private:
    World& world_;
    const std::uint64_t requested_ns_;
    std::uint64_t reached_ns_ = 0;
    std::unique_lock<std::mutex> membership_;
    std::unique_lock<std::mutex> globals_;
  };

  World(Gang& gang, unsigned delay_every) : safepoint_(gang, delay_every) {}
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  // The mutator is not running. These wait out a stop, so its client is never made or destroyed during one.
  void Attach(MutatorThread& thread, Backend& backend);
  void Detach(MutatorThread& thread);

  // For the winner of the safepoint's request: whether every mutator has stopped within that time.
  bool StopsWithin(std::chrono::milliseconds patience);

  Safepoint& safepoint() { return safepoint_; }
  GlobalRoots& globals() { return globals_; }

 private:
  Safepoint safepoint_;
  GlobalRoots globals_;
  std::mutex mutex_;
  std::vector<MutatorThread*> threads_;
  AllocationStats departed_;
};

}  // namespace heaphammer
