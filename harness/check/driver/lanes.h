// Runs child processes side by side.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "harness/support/exit_status.h"
#include "harness/support/process.h"

namespace heaphammer::check {

// The processors that this process may use.
inline unsigned Cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

// Calls `work` with 0, 1, 2.. on `threads` threads. A thread stops when its call returns false.
template <class Work>
void RunLanes(unsigned threads, Work work) {
  std::atomic<unsigned> next = 0;
  std::vector<std::future<void>> running(threads);
  for (std::future<void>& thread : running) {
    thread = std::async(std::launch::async, [&] {
      while (work(next++)) {
      }
    });
  }
  for (std::future<void>& thread : running) thread.get();
}

// The check cannot be carried through, though the user did nothing wrong.
struct Inconclusive : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws what a child that failed has to say.
[[noreturn]] inline void ThrowChildError(const ProcessResult& result, const std::string& subject) {
  if (result.exit_code == static_cast<int>(ExitStatus::kBadInput)) {
    throw std::invalid_argument(fmt::format("{}: {}", subject, result.errors));
  }
  if (result.timed_out) throw Inconclusive("a worker process did not end in time");
  throw Inconclusive(fmt::format("a worker process ended with {} {} {}", result.signal != 0 ? "signal" : "status",
                                 result.signal != 0 ? result.signal : result.exit_code, result.errors));
}

}  // namespace heaphammer::check
