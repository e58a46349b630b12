#pragma once

#include <utility>

#include "allocators/collectors/collectors.h"
#include "allocators/collectors/live_map.h"
#include "allocators/collectors/prefetch_queue.h"
#include "allocators/collectors/tracer.h"

namespace heaphammer {

// One thread's part in marking. A task's item is a reference, pushed without a look at its object or its mark; both
// are fetched while it waits in the queue.
template <class Model>
class MarkWorker : public Tracer<Model> {
  using Tracer<Model>::model_;
  using Tracer<Model>::stack_;

 public:
  MarkWorker(const Model& model, LiveMap& live) : Tracer<Model>(model), live_(live) {}

  using Tracer<Model>::Begin;

  void Push(WordIndex target) {
    if (target != 0) stack_.Push(Task::Item(target));
  }

  void WorkToTheEnd() {
    do {
      Drain();
    } while (this->exchange_->Refill(stack_));
    stack_.Shrink();
  }

 private:
  void Drain() {
    while (true) {
      while (!stack_.empty() && !waiting_.full()) {
        const Task task = stack_.Pop();
        if (task.is_run()) {
          model_.ForEachSlot(this->Peel(task), [&](std::byte* slot) { Push(model_.Load(slot)); });
        } else {
          __builtin_prefetch(model_.AddressOf(task.item()));
          __builtin_prefetch(&live_.bits().CellOf(task.item()), 1);
          waiting_.Push(static_cast<WordIndex>(task.item()));
        }
      }
      if (waiting_.empty()) return;
      Visit(waiting_.Pop());
      this->Tick();
    }
  }

  void Visit(WordIndex target) {
    std::byte* const object = model_.AddressOf(target);
    const Shape& shape = model_.ShapeOf(object);
    if (!live_.Mark(target, model_.SizeOf(object, shape) / kWordBytes, this->shared_)) return;
    if (shape.kind == ShapeKind::kReferenceArray) return this->PushElements(object);
    for (std::size_t index = shape.reference_offsets.size(); index-- > 0;) {
      Push(model_.Load(object + shape.reference_offsets[index]));
    }
  }

  LiveMap& live_;
  PrefetchQueue<WordIndex> waiting_;
};

}  // namespace heaphammer
