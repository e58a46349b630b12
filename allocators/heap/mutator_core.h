#pragma once

#include <memory>
#include <span>

#include "allocators/heap/events.h"
#include "allocators/heap/ref.h"
#include "allocators/heap/safepoint.h"
#include "allocators/platform/poison.h"

namespace heaphammer {

class Heap;

// The part of a mutator that does not depend on the object model: its buffer, its roots and its safepoints.
// It belongs to one thread at a time, and a thread runs at most one mutator of a heap at a time.
class alignas(kCacheLineBytes) MutatorCore {
 public:
  MutatorCore(const MutatorCore&) = delete;
  MutatorCore& operator=(const MutatorCore&) = delete;

  Heap& heap() const { return heap_; }

  // A safepoint, for loops that do not allocate: until each running thread reaches one, no other can collect.
  void Poll() {
    NextEpoch();
    if (safepoint_.requested()) [[unlikely]] {
      Park();
    }
  }

  void Collect(CollectionKind kind);

  bool IsYoung(Ref<Object> object) const { return WordOf(object) >= young_start_; }

  // What this thread's allocations have cost so far.
  const AllocationStats& allocation_stats() const { return client_->stats; }

 protected:
  struct Block {
    WordIndex word;
    bool zeroed;
  };

  explicit MutatorCore(Heap& heap);
  ~MutatorCore();

  // A safepoint. Throws OutOfMemoryError.
  Block Allocate(std::size_t bytes) {
    NextEpoch();
    const std::size_t word = top_;
    if (word + bytes / kWordBytes > limit_) [[unlikely]] {
      return {AllocateSlowly(bytes), false};
    }
    top_ = word + bytes / kWordBytes;
    Unpoison({base_.AddressOf(word), base_.AddressOf(word) + bytes});
    return {static_cast<WordIndex>(word), zero_at_refill_};
  }

  // The write barrier: `holder` has just been made to point to `target`, from the slot at `offset` within it.
  void Remember(WordIndex holder, std::size_t offset, WordIndex target) const {
    if (holder < barrier_start_ && target >= barrier_start_) cards_.Dirty(holder * kWordBytes + offset);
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
    if constexpr (kChecked) Assert(running_.load(std::memory_order_relaxed), "a mutator was used while blocked");
  }

 private:
  template <class T>
  friend class Local;
  template <class M>
  friend class MutatorPool;
  friend class Blocking;
  friend class Eden;
  friend class Heap;
  friend class Resumed;
  friend class World;

  // The calling thread's running mutator of `heap`, or null.
  static MutatorCore* RunningOn(const Heap& heap);

  void NextEpoch() {
    AssertRunning();
#ifdef HEAPHAMMER_CHECKED
    ++epoch_;
#endif
  }

  WordIndex AllocateSlowly(std::size_t bytes);
  std::byte* AllocateAnywhere(std::size_t bytes);
  void CollectIfStressed(std::size_t bytes);
  void SyncBuffer();
  void OpenWindow();
  void RetireBuffer();
  void Park();
  void Enter();
  void Leave();
  std::span<WordIndex> locals() const { return {root_stack_.As<WordIndex>(), locals_top_}; }

  // The window: the front of the client's buffer, in words. It is zero if zero_at_refill_, and short, so that
  // allocating threads poll often and no object that should be pretenured fits.
  std::size_t top_ = 0;
  std::size_t limit_ = 0;
  WordIndex* locals_top_ = nullptr;
  const HeapBase base_;
  const WordIndex barrier_start_;  // young_start_, unless a fault is planted.
  const bool zero_at_refill_;
  const CardTable::Marker cards_;
  [[no_unique_address]] Epoch epoch_;

  const WordIndex young_start_;
  const std::size_t window_bytes_;
  Heap& heap_;
  Safepoint& safepoint_;
  std::unique_ptr<Backend::Client> client_;
  Reservation root_stack_;
  MutatorCore* next_running_ = nullptr;  // On this thread, of other heaps.
  std::size_t unstressed_bytes_ = 0;
  alignas(kCacheLineBytes) Safepoint::Running running_ = false;
};

// While this exists the thread does not touch the heap, its Locals included, and collections do not wait for it.
// Put one around anything that may wait: a lock, I/O, a join, or a oneTBB algorithm.
class Blocking {
 public:
  explicit Blocking(MutatorCore& mutator) : mutator_(mutator) { mutator.Leave(); }
  Blocking(const Blocking&) = delete;
  Blocking& operator=(const Blocking&) = delete;
  ~Blocking() { mutator_.Enter(); }

 private:
  MutatorCore& mutator_;
};

// The opposite: lets a blocked mutator run for a while. It does nothing to one that is running.
class Resumed {
 public:
  explicit Resumed(MutatorCore& mutator)
      : mutator_(mutator), was_blocked_(!mutator.running_.load(std::memory_order_relaxed)) {
    if (was_blocked_) mutator.Enter();
  }
  Resumed(const Resumed&) = delete;
  Resumed& operator=(const Resumed&) = delete;
  ~Resumed() {
    if (was_blocked_) mutator_.Leave();
  }

 private:
  MutatorCore& mutator_;
  const bool was_blocked_;
};

}  // namespace heaphammer
