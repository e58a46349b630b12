#pragma once

#include "allocators/collectors/block_locks.h"
#include "allocators/collectors/prefetch_queue.h"
#include "allocators/collectors/reference_processor.h"
#include "allocators/collectors/shape_cache.h"
#include "allocators/collectors/work_exchange.h"

namespace heaphammer {

// Whether an object lies so near the last one traced that its memory is at hand, or on its way.
inline bool IsNear(WordIndex object, WordIndex latest) {
  constexpr WordIndex kNearWords = 512 / kWordBytes;
  return object - latest + kNearWords <= 2 * kNearWords;
}

// The part of a worker that the scavenger and the marker have in common: its stack, and its dealings with the others.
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
    shapes_ = ShapeCache<Model>(model_);  // An id may have passed to another class.
  }

  // Calls `drain`, which empties the stack, until no worker has anything left.
  void DrainToTheEnd(auto drain) {
    do {
      drain();
      lock_.Release();
    } while (exchange_->Refill(stack_));
    stack_.Shrink();
  }

  // Counts work done. It may take tasks from the bottom of the stack, and may set shared_.
  void Tick(int objects = 1) {
    until_offer_ -= objects;
    if (until_offer_ > 0) [[likely]] {
      return;
    }
    CallRarely([this] {
      until_offer_ = WorkExchange::kOfferInterval;
      Offer();
    });
  }

  // An object's children were mostly made just before it or just after, and are copied to just after it.
  template <bool kToWrite>
  [[gnu::always_inline]] void PrefetchAround(WordIndex object) {
    const std::byte* const first = model_.AddressOf(object) - kLinesBefore * kCacheLineBytes;
#pragma GCC unroll 6
    for (std::size_t line = 0; line < kLinesAround; ++line)
      __builtin_prefetch(first + line * kCacheLineBytes, kToWrite);
    if (shared_) lock_.Prefetch(object);
  }

  // The processor's own prefetching starts too late for a structure of a few KiB that was made in one go.
  template <bool kToWrite>
  [[gnu::always_inline]] void PrefetchAhead(WordIndex object) const {
    __builtin_prefetch(model_.AddressOf(object) + kAheadBytes, kToWrite);
  }

  void PushElements(std::byte* array) {
    const Range elements = model_.ElementsOf(array);
    stack_.PushRun(model_.OffsetOf(elements.begin), elements.size());
  }

  // Returns the first few slots of `run`. The rest go on the stack in halves, so the oldest are worth handing over.
  Range Peel(Task run) {
    std::size_t bytes = run.run_bytes();
    while (bytes > kPeelBytes) {
      const std::size_t half = AlignDown(bytes / 2, kWordBytes);
      stack_.Push(Task::Run(run.run_offset() + half, bytes - half));
      bytes = half;
    }
    Tick(static_cast<int>(bytes / kCacheLineBytes));
    std::byte* const first = model_.base() + run.run_offset();
    return {first, first + bytes};
  }

  const Model model_;
  ShapeCache<Model> shapes_{model_};
  WorkStack stack_;
  Lock lock_;
  ReferenceProcessor<Model> references_{model_};
  WorkExchange* exchange_ = nullptr;
  PrefetchQueue<Task, 32> waiting_;  // Items whose objects are being fetched.
  bool shared_ = false;              // Whether other threads may reach the same objects.

 private:
  static constexpr std::size_t kPeelBytes = 2 * kKiB;
  static constexpr std::size_t kLinesBefore = 2;
  static constexpr std::size_t kLinesAround = 6;
  static constexpr std::size_t kAheadBytes = kKiB;

  // A task that has waited since the last offer is behind a long run of other work, such as a list, and can be spared.
  void Offer() {
    bool has_spare = !stack_.empty() && stack_.bottom() == bottom_at_offer_;
    if (!waiting_.empty() && waiting_.popped() == popped_at_offer_) {
      while (!waiting_.empty()) stack_.Push(waiting_.Pop());
      has_spare = true;
    }
    popped_at_offer_ = waiting_.popped();
    exchange_->Offer(stack_, has_spare || stack_.size() > 1);
    if (!stack_.empty()) bottom_at_offer_ = stack_.bottom();
    shared_ = exchange_->shared();
  }

  int until_offer_ = 0;
  std::size_t popped_at_offer_ = 0;
  Task bottom_at_offer_{};
};

}  // namespace heaphammer
