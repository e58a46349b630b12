#include "allocators/collectors/work_exchange.h"

namespace heaphammer {

WorkExchange::WorkExchange(Gang& gang, int solo_offers, Gang::Job help)
    : gang_(gang), help_(std::move(help)), solo_offers_(solo_offers) {}

WorkExchange::~WorkExchange() {
  if (shared_) gang_.Close();
}

void WorkExchange::Offer(WorkStack& stack, bool has_spare) {
  if (!shared_ && solo_offers_ > 0) {
    --solo_offers_;
    return;
  }
  if (!has_spare || gang_.workers() == 1) return;
  if (!shared_) {
    shared_ = true;
    gang_.Open(help_);
  }
  if (idle_workers_.load(std::memory_order_relaxed) <= packet_count_.load(std::memory_order_relaxed)) return;
  // In a depth-first walk of a tree, the oldest task leads to about half of the remaining work, so one task is enough
  // to give. A stack deeper than a tree's holds many tasks of similar size, so half of them are given.
  constexpr std::size_t kDeepestWalk = 64;
  std::vector<Task> packet = stack.TakeOldest(stack.size() > kDeepestWalk ? stack.size() / 2 : 1);
  {
    const std::lock_guard lock(mutex_);
    packets_.push_back(std::move(packet));
    ++packet_count_;
  }
  changed_.Notify(1);
}

bool WorkExchange::Join() {
  const std::lock_guard lock(mutex_);
  if (finished_) return false;
  ++busy_;
  return true;
}

bool WorkExchange::Refill(WorkStack& stack) {
  std::unique_lock lock(mutex_);
  --busy_;
  ++idle_workers_;
  while (packets_.empty()) {
    if (busy_ == 0) finished_ = true;
    lock.unlock();
    if (finished_) {
      changed_.Notify();
      return false;
    }
    changed_.Await(kWorkerSpinNs, [this] { return packet_count_ > 0 || finished_; });
    lock.lock();
  }
  const std::vector<Task> packet = std::move(packets_.back());
  packets_.pop_back();
  --packet_count_;
  --idle_workers_;
  ++busy_;
  lock.unlock();
  for (const Task task : packet) stack.Push(task);
  return true;
}

}  // namespace heaphammer
