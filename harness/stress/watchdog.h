#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace heaphammer {

// Counts the operations of all threads. Relaxed: only a change matters.
using OperationCount = std::atomic<std::uint64_t>;

// Ends the process with status 1 and a message once `progress` has stood still for `patience`.
class Watchdog {
 public:
  Watchdog(const OperationCount& progress, std::chrono::milliseconds patience);

 private:
  std::jthread thread_;
};

}  // namespace heaphammer
