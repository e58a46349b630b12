#include "harness/stress/watchdog.h"

#include <cstdio>
#include <cstdlib>
#include <thread>

namespace heaphammer {

// It counts its own naps and does not read a clock, so time for which the whole process was stopped does not count.
OperationCount& StartWatchdog(std::chrono::milliseconds patience) {
  static OperationCount progress = 0;
  std::thread([patience] {
    constexpr std::chrono::milliseconds kNap(20);
    std::uint64_t seen = 0;
    for (std::chrono::milliseconds still(0); still < patience;) {
      std::this_thread::sleep_for(kNap);
      const std::uint64_t now = progress.load(std::memory_order_relaxed);
      still = now == seen ? still + kNap : std::chrono::milliseconds(0);
      seen = now;
    }
    std::fprintf(stderr, "no thread finished an operation for %g s, which suggests a deadlock\n",
                 std::chrono::duration<double>(patience).count());
    std::_Exit(1);
  }).detach();
  return progress;
}

}  // namespace heaphammer
