// Threads, taken from oneTBB.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "allocators/platform/cores.h"

namespace heaphammer {

namespace tbb_boundary {
struct ForkJoinArena;
struct Queue;
}  // namespace tbb_boundary

// Sets oneTBB's process-wide limit so that `threads` can run at once with the collector's workers beside them.
// It is for a program's main function, before any other use of oneTBB. The heap never calls it.
void ReserveThreads(int threads);

// Runs body(0) to body(threads - 1) on as many threads, the caller among them. None starts until all are there.
// Rethrows the first exception of a body, and throws std::runtime_error if oneTBB supplies too few threads.
void RunOnThreads(int threads, const std::function<void(int)>& body);

// Makes threads that are already running, such as those of RunOnThreads, steal one another's tasks. It is good for one
// use, in which thread 0 leads and each of the others helps.
class ForkJoinPool {
 public:
  explicit ForkJoinPool(int threads);

  // Runs `work`, which may Fork, and rethrows its exception.
  void Lead(const std::function<void()>& work);

  // Runs tasks until the leader's work is done. `thread` is from 1.
  void Help(int thread);

  // Runs task(0) and task(1), perhaps at once, and rethrows the first exception when both have ended.
  // The calling thread may run any of the pool's tasks meanwhile.
  static void Fork(const std::function<void(int)>& task);

 private:
  std::unique_ptr<tbb_boundary::ForkJoinArena, void (*)(tbb_boundary::ForkJoinArena*)> pool_;
};

// Passes numbers from 0 up between any threads, in order. Whoever pops one sees all that its pusher did before.
class TokenQueue {
 public:
  TokenQueue();

  void Push(int token);

  // Waits for a token. Once those pushed before Close are gone, it need not return one.
  std::optional<int> Pop();
  void Close();

 private:
  std::unique_ptr<tbb_boundary::Queue, void (*)(tbb_boundary::Queue*)> queue_;
};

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
