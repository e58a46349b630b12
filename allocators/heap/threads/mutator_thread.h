#pragma once

#include "allocators/collectors/generations.h"
#include "allocators/heap/locks/hash_generator.h"
#include "allocators/heap/locks/lock_stack.h"
#include "allocators/heap/ref.h"
#include "allocators/heap/threads/allocation_window.h"
#include "allocators/heap/threads/local_stack.h"
#include "allocators/heap/threads/safepoint.h"
#include "allocators/heap/threads/write_barrier.h"

namespace heaphammer {

// A mutator as the rest of the heap sees it: its parts, and whether it is running. The parts are for the thread that
// runs it, and for whichever has stopped the world.
class alignas(kCacheLineBytes) MutatorThread {
 public:
  // It starts blocked.
  MutatorThread(Safepoint& safepoint, Generations& generations, std::size_t window_bytes);
  MutatorThread(const MutatorThread&) = delete;
  MutatorThread& operator=(const MutatorThread&) = delete;

  // The one that the calling thread is running in that safepoint's heap, or null.
  static MutatorThread* RunningUnder(const Safepoint& safepoint);

  Safepoint& safepoint() const { return safepoint_; }
  std::uint64_t serial() const { return serial_; }
  bool running() const { return running_; }

  void Enter();
  void Leave();
  void Park();                                                      // Until the stop that is under way has ended.
  void AwaitStopped() const { safepoint_.AwaitStopped(running_); }  // For the stopper.

  // A checked build refuses a Ref of another epoch. Whatever may be a safepoint starts a new one.

  void NextEpoch() {
    AssertRunning();
#ifdef HEAPHAMMER_CHECKED
    ++epoch_;
#endif
  }

  template <class T>
  Ref<T> MakeRef(WordIndex word) const {
    return {word, epoch_};
  }

  template <class T>
  WordIndex WordOf(Ref<T> ref) const {
    AssertRunning();
    Assert(ref.word_ == 0 || ref.epoch_ == epoch_,
           "a Ref was used after an allocation or a safepoint, or on another thread; keep it in a Local or a Global");
    return ref.word_;
  }

  void AssertRunning() const {
    if constexpr (kChecked) Assert(running(), "a mutator was used while blocked");
  }

  // What the fast paths use comes first, where the shortest instructions reach it.
  const WriteBarrier barrier;
  AllocationWindow window;
  LocalStack locals;
  HandlePool::Batch handles;
  LockStack locks;
  HashGenerator hashes;

 private:
  MutatorThread(Safepoint& safepoint, Generations& generations, std::size_t window_bytes, std::uint64_t serial);

  const std::uint64_t serial_;
  [[no_unique_address]] Epoch epoch_;
  Safepoint& safepoint_;
  MutatorThread* next_running_ = nullptr;  // On this thread, of other heaps.
  alignas(kCacheLineBytes) Safepoint::Running running_ = false;
};

}  // namespace heaphammer
