// Threads, taken from oneTBB.
#pragma once

#include <functional>
#include <memory>

namespace heaphammer {

// The cores that this process may use: its affinity mask, capped by its control group's quota.
int UsableCores();

// Sets oneTBB's process-wide limit so that `threads` can run at once with the collector's workers beside them.
// It is for a program's main function, before any other use of oneTBB. The heap never calls it.
void ReserveThreads(int threads);

// Runs body(0) to body(threads - 1) on as many threads, the caller among them. None starts until all are there.
// Rethrows the first exception of a body, and throws std::runtime_error if oneTBB supplies too few threads.
void RunOnThreads(int threads, const std::function<void(int)>& body);

// Where the heap gets collector threads. A task may start late: no collection waits for one that has not begun.
class Executor {
 public:
  virtual ~Executor() = default;
  virtual void Submit(std::function<void()> task) = 0;
};

// Runs tasks in a oneTBB arena of its own, made on first use. One thread submits at a time.
std::unique_ptr<Executor> MakeTbbExecutor(int workers);

// Tells the core that this thread is waiting in a loop.
inline void SpinPause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace heaphammer
