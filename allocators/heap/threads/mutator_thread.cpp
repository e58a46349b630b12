#include "allocators/heap/threads/mutator_thread.h"

#include <utility>

namespace heaphammer {
namespace {

thread_local MutatorThread* running_here = nullptr;

std::atomic<std::uint64_t> mutators_made = 0;

}  // namespace

MutatorThread::MutatorThread(Safepoint& safepoint, Generations& generations, std::size_t window_bytes)
    : MutatorThread(safepoint, generations, window_bytes, ++mutators_made) {}

MutatorThread::MutatorThread(Safepoint& safepoint, Generations& generations, std::size_t window_bytes,
                             std::uint64_t serial)
    : barrier(generations.young_start(), generations.cards().marker()),
      window(generations.base(), window_bytes),
      hashes(serial),
      serial_(serial),
      epoch_(serial << 40),
      safepoint_(safepoint) {}

MutatorThread* MutatorThread::RunningUnder(const Safepoint& safepoint) {
  MutatorThread* thread = running_here;
  while (thread != nullptr && &thread->safepoint_ != &safepoint) thread = thread->next_running_;
  return thread;
}

void MutatorThread::Enter() {
  if (RunningUnder(safepoint_) != nullptr) Die("a thread tried to run two mutators of one heap at once");
  safepoint_.Enter(running_);
  next_running_ = std::exchange(running_here, this);
}

void MutatorThread::Leave() {
  NextEpoch();
  MutatorThread** link = &running_here;
  for (; *link != this; link = &(*link)->next_running_) {
    if (*link == nullptr) Die("a mutator was blocked twice, or by a thread that does not run it");
  }
  *link = next_running_;
  safepoint_.Leave(running_);
  safepoint_.WakeThrottled();
}

void MutatorThread::Park() {
  safepoint_.Leave(running_);
  safepoint_.AwaitResume();
  safepoint_.Enter(running_);
}

}  // namespace heaphammer
