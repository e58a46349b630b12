#pragma once

#include "allocators/collectors/block_locks.h"
#include "allocators/collectors/reference_processor.h"
#include "allocators/collectors/shape_cache.h"
#include "allocators/collectors/work_exchange.h"

namespace heaphammer {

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
      exchange_->Offer(stack_);
      shared_ = exchange_->shared();
    });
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
  bool shared_ = false;  // Whether other threads may reach the same objects.

 private:
  static constexpr std::size_t kPeelBytes = 2 * kKiB;

  int until_offer_ = 0;
};

}  // namespace heaphammer
