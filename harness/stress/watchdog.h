#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace heaphammer {

// Counts the operations of all threads. Relaxed: only a change matters.
using OperationCount = std::atomic<std::uint64_t>;

// Starts a thread that ends the process, with status 1 and a message, once the count that this returns has stood still
// for `patience`. The thread runs until the process is gone, so it also catches a hang on exit. Call it once.
OperationCount& StartWatchdog(std::chrono::milliseconds patience);

}  // namespace heaphammer
