#include "harness/stress/watchdog.h"

#include <cstdio>
#include <cstdlib>

namespace heaphammer {

// It counts its own naps and does not read a clock, so time for which the whole process was stopped does not count.
Watchdog::Watchdog(const OperationCount& progress, std::chrono::milliseconds patience)
    : thread_([&progress, patience](const std::stop_token& stop) {
        constexpr std::chrono::milliseconds kNap(20);
        std::uint64_t seen = 0;
        for (std::chrono::milliseconds still(0); still < patience;) {
          if (stop.stop_requested()) return;
          std::this_thread::sleep_for(kNap);
          const std::uint64_t now = progress.load(std::memory_order_relaxed);
          still = now == seen ? still + kNap : std::chrono::milliseconds(0);
          seen = now;
        }
        std::fprintf(stderr, "no thread finished an operation for %g s, which suggests a deadlock\n",
                     std::chrono::duration<double>(patience).count());
        std::_Exit(1);
      }) {}

}  // namespace heaphammer
