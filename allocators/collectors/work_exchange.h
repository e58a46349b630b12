#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "allocators/collectors/gang.h"
#include "allocators/collectors/work_stack.h"

namespace heaphammer {

// Balances the work of one trace among a gang's workers, and detects termination.
//
// The leader starts alone and needs no atomic operations. It opens the gang only once the trace has run for a while and
// has tasks to spare. From then on, a worker whose stack is empty counts itself idle, and a busy worker that sees an
// idle one gives away its oldest tasks.
class WorkExchange {
 public:
  // A worker calls Offer once per this many objects, which bounds the cost of sharing on a graph with little
  // parallelism.
  static constexpr int kOfferInterval = 256;

  // The leader ignores its first `solo_offers` offers, and opens the gang at the next one that has a spare task. The
  // helpers then run `help`, which should call Join and, if that succeeds, work until Refill fails.
  WorkExchange(Gang& gang, int solo_offers, Gang::Job help);
  WorkExchange(const WorkExchange&) = delete;
  WorkExchange& operator=(const WorkExchange&) = delete;
  ~WorkExchange();  // Waits for the helpers to leave.

  // Whether other threads may be tracing too. It changes only within the leader's Offer.
  bool shared() const { return shared_; }

  // `has_spare` says that the worker would stay busy without its oldest task.
  void Offer(WorkStack& stack, bool has_spare);

  // False if the trace is over.
  bool Join();

  // Waits for tasks to put on the empty `stack`. Returns false when every worker is out of work.
  bool Refill(WorkStack& stack);

 private:
  Gang& gang_;
  Gang::Job help_;
  int solo_offers_;
  bool shared_ = false;

  // The mutex guards all changes; the atomics let workers look without it.
  alignas(kCacheLineBytes) std::mutex mutex_;
  std::vector<std::vector<Task>> packets_;
  int busy_ = 1;
  std::atomic<int> idle_workers_ = 0;
  std::atomic<int> packet_count_ = 0;
  std::atomic<bool> finished_ = false;
  Signal changed_;
};

}  // namespace heaphammer
