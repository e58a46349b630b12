#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "allocators/heap/events.h"

namespace heaphammer {

// Triggers a collection when a large heap has had none for a while, so that it can return its free pages to the kernel.
// The timer's thread starts at the first collection that finds the heap large.
class IdleTimer final : public HeapListener {
 public:
  // `collect` is called on the timer's thread. If it does not lead to an idle collection, it is retried with backoff.
  IdleTimer(std::chrono::milliseconds delay, std::function<void()> collect)
      : delay_(delay), collect_(std::move(collect)) {}

  void OnCollection(const Collection& collection) override;

  // Waits for a call that is under way, and makes no more. No mutator may be attached.
  void Cancel() { thread_ = {}; }

 private:
  using Clock = std::chrono::steady_clock;

  void Run(const std::stop_token& stop);

  const std::chrono::milliseconds delay_;
  const std::function<void()> collect_;
  std::mutex mutex_;
  std::condition_variable_any armed_;
  std::optional<Clock::time_point> deadline_;
  std::uint64_t full_ns_ = 0;  // The length of the latest full collection.
  Clock::duration retry_{};
  std::jthread thread_;
};

}  // namespace heaphammer
