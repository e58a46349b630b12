#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "allocators/platform/signal.h"

namespace heaphammer {

// The worker threads of a collection, like HotSpot's WorkGang: the thread that asked for the collection, parked
// mutators, and an executor's workers. The first is the leader, worker 0. The others are helpers, which claim a free
// worker slot if they arrive in time. The leader never waits for a helper to arrive, so it must be able to finish any
// job alone.
class Gang : public std::enable_shared_from_this<Gang> {
 public:
  // A job returns only when no work is left for a helper that arrives later.
  using Job = std::function<void(int worker)>;

  // Shared, because an executor's task may start after the heap is gone.
  static std::shared_ptr<Gang> Make(int workers, Executor& executor);

  int workers() const { return workers_; }

  // For the leader. Between these two, others may run `job`. Close returns when they have all left it.
  void Open(Job job);
  void Close();

  // For the leader: runs task(worker, 0) to task(worker, count - 1), each started in order, and waits for all.
  // Calls for help when there are at least `worth_sharing`.
  void ForEach(std::size_t count, std::size_t worth_sharing, const std::function<void(int, std::size_t)>& task);

  // For a parked mutator: helps with jobs until `stopped` returns false. Call Wake after making it so.
  void HelpWhile(const std::function<bool()>& stopped, std::uint64_t spin_ns);
  void Wake() { idle_.Notify(); }

 private:
  Gang(int workers, Executor& executor) : workers_(workers), executor_(executor) {}

  void Help();

  const int workers_;
  Executor& executor_;
  Job job_;  // Written only while no slot is open and no helper is running it.
  std::atomic<int> open_slots_ = 0;
  std::atomic<int> helping_ = 0;  // Raised before a helper claims a slot, so Close cannot miss it.
  // Mutators in HelpWhile.
  std::atomic<int> parked_ = 0;
  std::atomic<int> submitted_ = 0;  // Tasks that the executor has yet to start.
  Signal idle_;
  Signal left_;
};

// How long a collector thread spins for another before it sleeps.
inline constexpr std::uint64_t kWorkerSpinNs = 100'000;

}  // namespace heaphammer
