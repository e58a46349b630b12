#pragma once

#include "allocators/heap/threads/mutator_core.h"

namespace heaphammer {

// While this exists the thread does not touch the heap, its Locals included, and collections do not wait for it.
// Put one around anything that may wait: a lock, I/O, a join, or a oneTBB algorithm.
class Blocking {
 public:
  explicit Blocking(MutatorCore& mutator) : Blocking(ThreadOf(mutator)) {}
  explicit Blocking(MutatorThread& thread) : thread_(thread) { thread.Leave(); }
  Blocking(const Blocking&) = delete;
  Blocking& operator=(const Blocking&) = delete;
  ~Blocking() { thread_.Enter(); }

 private:
  MutatorThread& thread_;
};

// The opposite: lets a blocked mutator run for a while. It does nothing to one that is running.
class Resumed {
 public:
  explicit Resumed(MutatorCore& mutator) : thread_(ThreadOf(mutator)), was_blocked_(!thread_.running()) {
    if (was_blocked_) thread_.Enter();
  }
  Resumed(const Resumed&) = delete;
  Resumed& operator=(const Resumed&) = delete;
  ~Resumed() {
    if (was_blocked_) thread_.Leave();
  }

 private:
  MutatorThread& thread_;
  const bool was_blocked_;
};

}  // namespace heaphammer
