// The threads of a trial, and how they take turns.
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include <chrono>
#include <functional>

namespace heaphammer::check {

// Unlike std::thread, it does not allocate for a body that captures two words or less. A thread that cannot be started
// is a limit of the machine, and ends the process as inconclusive; so does a std::system_error from its body.
class Thread {
 public:
  explicit Thread(std::function<void()> body);
  Thread(const Thread&) = delete;
  ~Thread() { pthread_join(id_, nullptr); }

 private:
  std::function<void()> body_;
  pthread_t id_{};
};

// Stage 0 of a thread's exit destroys its thread_local objects, and stage N is the Nth round of key destructors. The
// last of POSIX's four rounds is left to the malloc, which could not otherwise clean up after our calls.
inline constexpr int kLastExitStage = 3;

// Calls `hook` in each stage from `first_stage` to `last_stage` of this thread's exit. `hook` must outlive the thread,
// which may ask only once.
void CallAtThreadExit(int first_stage, int last_stage, const std::function<void()>& hook);

// A POSIX semaphore, since libstdc++'s can miss a wake-up.
class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, 0, 0); }

  void Post() { sem_post(&semaphore_); }
  void Wait();
  bool TryWait() { return sem_trywait(&semaphore_) == 0; }
  bool WaitFor(std::chrono::nanoseconds timeout);

 private:
  sem_t semaphore_;
};

}  // namespace heaphammer::check
