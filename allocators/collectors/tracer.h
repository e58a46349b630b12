#pragma once

#include "allocators/collectors/block_locks.h"
#include "allocators/collectors/prefetch_queue.h"
#include "allocators/collectors/reference_processor.h"
#include "allocators/collectors/shape_cache.h"
#include "allocators/collectors/work_exchange.h"

namespace heaphammer {

// Whether `object` is so close to the last object traced that its memory is probably cached or already being fetched.
inline bool IsNear(WordIndex object, WordIndex latest) {
  constexpr WordIndex kNearWords = 512 / kWordBytes;
  return object - latest + kNearWords <= 2 * kNearWords;
}

// What the scavenger's and the marker's workers have in common: a work stack, a prefetch queue, and load balancing.
template <class Model, class Lock = BlockLocks::Holder>
class alignas(kCacheLineBytes) Tracer {
 public:
  WorkStack& stack() { return stack_; }
  ReferenceProcessor<Model>& references() { return references_; }

 protected:
  Tracer(const Model& model, BlockLocks& locks) : model_(model), lock_(locks) {}

  void Begin(WorkExchange& exchange) {
    exchange_ = &exchange;
    shared_ = exchange.shared();
    until_offer_ = WorkExchange::kOfferInterval;
    shapes_ = ShapeCache<Model>(model_);  // Class unloading may have freed an id for reuse.
  }

  // Calls `drain`, which empties the stack, until no worker has anything left.
  void DrainToTheEnd(auto drain) {
    do {
      drain();
      lock_.Release();
    } while (exchange_->Refill(stack_));
    stack_.Shrink();
  }

  // Counts objects traced, and at intervals offers work to other workers. So it may take tasks from the bottom of the
  // stack, and may set shared_.
  void CountWork(int objects = 1) {
    until_offer_ -= objects;
    if (until_offer_ > 0) [[likely]] {
      return;
    }
    CallRarely([this] {
      until_offer_ = WorkExchange::kOfferInterval;
      Offer();
    });
  }

  // Prefetches the object's neighbours too. Its children were usually allocated just before or just after it, and a
  // scavenge copies them to just after it.
  template <bool kToWrite>
  [[gnu::always_inline]] void PrefetchAround(WordIndex object) {
    const std::byte* const first = model_.AddressOf(object) - kLinesBefore * kCacheLineBytes;
#pragma GCC unroll 6
    for (std::size_t line = 0; line < kLinesAround; ++line)
      __builtin_prefetch(first + line * kCacheLineBytes, kToWrite);
    if (shared_) lock_.Prefetch(object);
  }

  // The hardware prefetcher starts too late to help with a contiguous structure of only a few KiB.
  template <bool kToWrite>
  [[gnu::always_inline]] void PrefetchAhead(WordIndex object) const {
    __builtin_prefetch(model_.AddressOf(object) + kAheadBytes, kToWrite);
  }

  void PushElements(std::byte* array) {
    const Range elements = model_.ElementsOf(array);
    stack_.PushRun(model_.OffsetOf(elements.begin), elements.size());
  }

  // Returns the first slice of a run of array slots. The rest is pushed in halves, largest first, so that the oldest
  // tasks on the stack are large enough to be worth giving to another worker.
  Range SplitRun(Task run) {
    std::size_t bytes = run.run_bytes();
    while (bytes > kSliceBytes) {
      const std::size_t half = AlignDown(bytes / 2, kWordBytes);
      stack_.Push(Task::Run(run.run_offset() + half, bytes - half));
      bytes = half;
    }
    CountWork(static_cast<int>(bytes / kCacheLineBytes));
    std::byte* const first = model_.base() + run.run_offset();
    return {first, first + bytes};
  }

  const Model model_;
  ShapeCache<Model> shapes_{model_};
  WorkStack stack_;
  Lock lock_;
  ReferenceProcessor<Model> references_{model_};
  WorkExchange* exchange_ = nullptr;
  PrefetchQueue<Task, 32> prefetch_queue_;  // Items whose objects are being fetched.
  bool shared_ = false;                     // Whether other threads may reach the same objects.

 private:
  static constexpr std::size_t kSliceBytes = 2 * kKiB;
  static constexpr std::size_t kLinesBefore = 2;
  static constexpr std::size_t kLinesAround = 6;
  static constexpr std::size_t kAheadBytes = kKiB;

  // Offers the oldest tasks to other workers. A single task is normally kept. But one that has not moved since the last
  // offer, on the stack or in the prefetch queue, is stuck behind a long chain such as a linked list, and can be given
  // away.
  void Offer() {
    bool has_spare = !stack_.empty() && stack_.bottom() == bottom_at_offer_;
    if (!prefetch_queue_.empty() && prefetch_queue_.popped() == popped_at_offer_) {
      while (!prefetch_queue_.empty()) stack_.Push(prefetch_queue_.Pop());
      has_spare = true;
    }
    popped_at_offer_ = prefetch_queue_.popped();
    exchange_->Offer(stack_, has_spare || stack_.size() > 1);
    if (!stack_.empty()) bottom_at_offer_ = stack_.bottom();
    shared_ = exchange_->shared();
  }

  int until_offer_ = 0;
  std::size_t popped_at_offer_ = 0;
  Task bottom_at_offer_{};
};

}  // namespace heaphammer
