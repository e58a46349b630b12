#pragma once

#include <chrono>
#include <cstdint>

namespace heaphammer {

// Monotonic, and the same on every thread.
inline std::uint64_t NowNs() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace heaphammer
