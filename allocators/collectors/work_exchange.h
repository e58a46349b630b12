#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "allocators/collectors/gang.h"
#include "allocators/collectors/work_stack.h"

namespace heaphammer {

// Balances one trace among a gang, and detects its end.
//
// The leader starts alone and needs no atomic operations. Only when the trace has shown itself to be long and divisible
// does it call the gang. From then on a worker that runs dry says so, and a busy one hands over its oldest tasks.
class WorkExchange {
 public:
  // A worker calls Offer after this many objects, so a graph that barely divides cannot make sharing the main cost.
  static constexpr int kOfferInterval = 256;

  // The leader calls the gang at its first divisible offer after `solo_offers`. `help` is what the others then run: it
  // should call Join, and if that succeeds work until Refill fails.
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

  // Waits for tasks to put on the empty `stack`. False when every worker has run dry.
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
  std::atomic<int> hungry_ = 0;
  std::atomic<int> packet_count_ = 0;
  std::atomic<bool> finished_ = false;
  Signal changed_;
};

}  // namespace heaphammer
