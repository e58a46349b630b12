#include "harness/check/binary/thread.h"

#include <unistd.h>

#include <system_error>

#include "harness/check/binary/subject.h"

namespace heaphammer::check {
namespace {

// It has no destructor, so it lasts through every stage.
struct ExitPlan {
  void RunStage() {
    if (stage >= first_stage) (*hook)();
    ++stage;
  }

  const std::function<void()>* hook;
  int stage;
  int first_stage;
  int last_stage;
};

thread_local ExitPlan exit_plan;

struct ThreadLocalObject {
  ~ThreadLocalObject() { exit_plan.RunStage(); }
};

pthread_key_t ExitKey() {
  static const pthread_key_t kKey = [] {
    pthread_key_t key{};
    pthread_key_create(&key, [](void* value) {
      exit_plan.RunStage();
      // A value that is set again brings on another round.
      if (exit_plan.stage <= exit_plan.last_stage) pthread_setspecific(ExitKey(), value);
    });
    return key;
  }();
  return kKey;
}

void* RunBody(void* body) {
  try {
    (*static_cast<std::function<void()>*>(body))();
  } catch (const std::system_error& error) {
    GiveUp(error.what());
  }
  return nullptr;
}

}  // namespace

Thread::Thread(std::function<void()> body) : body_(std::move(body)) {
  if (pthread_create(&id_, nullptr, RunBody, &body_) != 0) {
    GiveUp("cannot start a thread; raise `ulimit -u` or the cgroup's pids.max, or lower `ulimit -s`");
  }
}

void CallAtThreadExit(int first_stage, int last_stage, const std::function<void()>& hook) {
  exit_plan = {&hook, first_stage == 0 ? 0 : 1, first_stage, last_stage};
  // Registering the object calls calloc, so without it the thread's first call can come from a key destructor.
  if (first_stage == 0) thread_local const ThreadLocalObject object;
  if (last_stage > 0) pthread_setspecific(ExitKey(), &exit_plan);
}

void Semaphore::Wait() { TEMP_FAILURE_RETRY(sem_wait(&semaphore_)); }

bool Semaphore::WaitFor(std::chrono::nanoseconds timeout) {
  using namespace std::chrono_literals;
  const std::chrono::nanoseconds end = (std::chrono::steady_clock::now() + timeout).time_since_epoch();
  const timespec deadline = {end / 1s, (end % 1s).count()};
  return sem_clockwait(&semaphore_, CLOCK_MONOTONIC, &deadline) == 0;
}

}  // namespace heaphammer::check
