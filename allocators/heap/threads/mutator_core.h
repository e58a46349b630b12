#pragma once

#include <chrono>
#include <optional>

#include "allocators/heap/events.h"
#include "allocators/heap/mutator_events.h"
#include "allocators/heap/threads/mutator_thread.h"
#include "allocators/platform/rare_call.h"

namespace heaphammer {

class Heap;
struct HeapParts;

// The part of a mutator's interface that does not depend on the object model: safepoints, locks and raw allocation.
// It belongs to one thread at a time, and a thread runs at most one mutator of a heap at a time.
class MutatorCore {
 public:
  MutatorCore(const MutatorCore&) = delete;
  MutatorCore& operator=(const MutatorCore&) = delete;

  Heap& heap() const { return heap_; }

  // A safepoint, for loops that do not allocate: until each running thread reaches one, no other can collect.
  void Poll() {
    thread_.NextEpoch();
    if (thread_.safepoint().requested()) [[unlikely]] {
      thread_.Park();
    }
  }

  void Collect(CollectionKind kind);

  // Locks are recursive, and survive moves. Prefer Locked to the first two. Lock, Wait and IdentityHash are safepoints.
  // Unlock, Wait and the notifications throw std::logic_error unless this thread holds the lock.
  void Lock(Ref<Object> object);
  void Unlock(Ref<Object> object);
  bool Wait(Ref<Object> object, std::optional<std::chrono::nanoseconds> timeout = {});  // False if the time ran out.
  void Notify(Ref<Object> object);
  void NotifyAll(Ref<Object> object);

  // A non-zero 31-bit hash, generated on first use and constant from then on.
  std::uint32_t IdentityHash(Ref<Object> object);

  // Where the object lies now. It is not a safepoint.
  ReferencePath PathOf(Ref<Object> object) const;

  // This mutator's number within the process, from 1. A biased mark word stores it as the owning thread.
  std::uint64_t serial() const { return thread_.serial(); }

  // What this thread's allocations have cost so far.
  const AllocationStats& allocation_stats() const { return thread_.window.client().stats; }

 protected:
  MutatorCore(Heap& heap, Widths widths);
  ~MutatorCore();

  // Instances up to this size take unzeroed memory and are zeroed field by field, so that the compiler can drop the
  // stores to fields that are set straight away.
  static constexpr std::size_t kMostUnzeroedBytes = 64;

  // No bulk zeroing has brought unzeroed memory into the cache, so allocation prefetches ahead of itself.
  static void PrefetchBeyond(const std::byte* object) { __builtin_prefetch(object + 8 * kKiB, 0, /*second level*/ 2); }

  // These three allocate `bytes` and return the address as a word index from the heap's base. They are safepoints, and
  // throw OutOfMemoryError. AllocateZeroed does not zero the first word, which the header will overwrite.
  // AllocateToFill is AllocateUnzeroed with a prefetch, for a caller that is about to write all of the memory.
  [[gnu::always_inline]] std::size_t AllocateZeroed(std::size_t bytes) {
    thread_.NextEpoch();
    if (thread_.window.FitsZeroed(bytes)) [[likely]] {
      return Bump(bytes);
    }
    return TryRarely([this, bytes] { return AllocateZeroedSlowly(bytes); });
  }
  [[gnu::always_inline]] std::size_t AllocateToFill(std::size_t bytes) {
    std::size_t word = 0;
    if (Fits(bytes)) [[likely]] {
      word = Bump(bytes);
    } else {
      word = TryRarely([this, bytes] { return AllocateSlowly(bytes); });
    }
    PrefetchBeyond(base().AddressOf(word));
    return word;
  }
  std::size_t AllocateUnzeroed(std::size_t bytes) { return Fits(bytes) ? Bump(bytes) : AllocateSlowly(bytes); }

  // The fast path in two steps, for a caller that has its own slow path.
  bool Fits(std::size_t bytes) {
    thread_.NextEpoch();
    return thread_.window.Fits(bytes);
  }
  std::size_t Bump(std::size_t bytes) { return thread_.window.Bump(bytes); }

  // Returns 0 if the thread had to refill its handles through a collection. The caller's new object is then gone, and
  // must be allocated again. Throws OutOfMemoryError.
  WordIndex TakeHandle() {
    if (thread_.handles.empty() && !RefillHandles()) [[unlikely]] {
      return 0;
    }
    return handle_pool_->At(thread_.handles.next++);
  }

  template <class T>
  Ref<T> MakeRef(WordIndex word) const {
    return thread_.MakeRef<T>(word);
  }
  template <class T>
  WordIndex WordOf(Ref<T> ref) const {
    return thread_.WordOf(ref);
  }
  void AssertRunning() const { thread_.AssertRunning(); }

  const HeapBase& base() const { return thread_.window.base(); }
  const WriteBarrier& barrier() const { return thread_.barrier; }
  const HandlePool* handle_pool() const { return handle_pool_; }
  std::uint64_t window_changes() const { return thread_.window.changes(); }

 private:
  // For the heap's own scoped classes, such as Local and Blocking.
  friend MutatorThread& ThreadOf(MutatorCore& mutator) { return mutator.thread_; }

  std::size_t AllocateSlowly(std::size_t bytes);
  std::size_t AllocateZeroedSlowly(std::size_t bytes);
  std::byte* AllocateAnywhere(std::size_t bytes);
  void AnnounceAllocation(const std::byte* object, std::size_t bytes, Range former_buffer,
                          const AllocationStats& former_stats) const;
  HeapAddress HeapAddressOf(const std::byte* address) const;
  void OpenWindow() { unstressed_bytes_ += thread_.window.Open(); }
  bool RefillHandles();
  void CollectIfStressed(std::size_t bytes);
  WordIndex AtSafepoint(Ref<Object> object);

  MutatorThread thread_;
  Heap& heap_;
  HeapParts& parts_;
  HandlePool* const handle_pool_;
  const std::size_t pretenure_bytes_;
  const std::size_t stress_bytes_;
  // Allocated since stress last forced a collection.
  std::size_t unstressed_bytes_ = 0;
  std::size_t prefaulted_at_ = 0;  // The word at which this thread last called Prefaulter::Step.
  MutatorListener* const listener_;
  // Whether every slow-path allocation must go through AllocateAnywhere, for stress or for the listener.
  const bool instrumented_;
  const bool zero_at_refill_;
};

}  // namespace heaphammer
