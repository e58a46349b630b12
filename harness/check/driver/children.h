// Runs child processes side by side.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>
#include <vector>

#include "allocators/platform/cores.h"
#include "harness/check/driver/inconclusive.h"
#include "harness/support/exit_status.h"
#include "harness/support/process.h"

namespace heaphammer::check {

// How many children may run at once.
inline unsigned Cores() { return UsableCores(); }

// Calls `work` with 0, 1, 2.. on `threads` threads. A thread stops when its call returns false.
template <class Work>
void RunSideBySide(unsigned threads, Work work) {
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

// Throws what a child that failed has to say.
[[noreturn]] inline void ThrowChildError(const ProcessResult& result, const std::string& subject) {
  if (result.exit_code == static_cast<int>(ExitStatus::kBadInput)) {
    throw std::invalid_argument(fmt::format("{}: {}", subject, result.errors));
  }
  if (result.exit_code == static_cast<int>(ExitStatus::kInconclusive)) throw Inconclusive(result.errors);
  if (result.signal == SIGXCPU) throw Inconclusive("a worker ran out of processor time; raise `ulimit -t`");
  if (result.signal == SIGKILL && !result.timed_out) {
    throw Inconclusive("a worker was killed; give it more memory, or raise `ulimit -t`");
  }
  if (result.timed_out) throw Inconclusive("a worker process did not end in time");
  throw Inconclusive(fmt::format("a worker process ended with {} {} {}", result.signal != 0 ? "signal" : "status",
                                 result.signal != 0 ? result.signal : result.exit_code, result.errors));
}

}  // namespace heaphammer::check
