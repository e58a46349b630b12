#pragma once

#include <utility>

#include "allocators/collectors/collectors.h"
#include "allocators/collectors/live_map.h"
#include "allocators/collectors/tracer.h"

namespace heaphammer {

// One thread's part in marking. A task's item is a reference, pushed without a look at its object or its mark; both
// are fetched while it waits in the queue, unless it lies near the last object and they are at hand.
template <class Model>
class MarkWorker : public Tracer<Model> {
  using Tracer<Model>::lock_;
  using Tracer<Model>::model_;
  using Tracer<Model>::stack_;
  using Tracer<Model>::prefetch_queue_;

 public:
  MarkWorker(const Model& model, const ClassTable& classes, LiveMap& live, BlockLocks& locks)
      : Tracer<Model>(model, locks), classes_(classes), live_(live) {}

  void Begin(WorkExchange& exchange, const TraceOrders& orders) {
    Tracer<Model>::Begin(exchange);
    soft_expiry_ms_ = orders.soft_expiry_ms;
  }

  [[gnu::always_inline]] void Push(WordIndex target) {
    if (target != 0) stack_.Push(Task::Item(target));
  }

  void WorkToTheEnd() {
    this->DrainToTheEnd([this] { Drain(); });
  }

 private:
  void Drain() {
    WordIndex last = 0;
    for (WordIndex reference = 0; reference != 0 || !stack_.empty() || !prefetch_queue_.empty();) {
      if (reference == 0 && !stack_.empty()) reference = Pop();
      if (reference == 0) {
        if (!stack_.empty() || prefetch_queue_.empty()) continue;
        reference = Dequeue();
      } else if (!IsNear(model_.Instance(reference), last)) {
        reference = Enqueue(reference);
        if (reference == 0) continue;
      }
      last = model_.Instance(reference);
      this->template PrefetchAhead<false>(last);
      reference = Visit(reference);
      this->CountWork();
    }
  }

  // Returns 0 for a run, whose references it pushes.
  [[gnu::always_inline]] WordIndex Pop() {
    const Task task = stack_.Pop();
    if (!task.is_run()) return static_cast<WordIndex>(task.item());
    CallRarely([this, task] {
      const Range slots = this->SplitRun(task);
      const std::size_t width = model_.rules().reference_bytes;
      for (std::byte* end = slots.end; end > slots.begin; end -= width) Push(model_.LoadReference(end - width));
    });
    return 0;
  }

  WordIndex Dequeue() { return static_cast<WordIndex>(prefetch_queue_.Pop().item()); }

  // Returns the reference whose turn has come, or 0 if the queue had room.
  [[gnu::always_inline]] WordIndex Enqueue(WordIndex reference) {
    const WordIndex target = model_.Instance(reference);
    this->template PrefetchAround<false>(target);
    __builtin_prefetch(&live_.bits().CellOf(target), 1);
    const WordIndex due = prefetch_queue_.full() ? Dequeue() : 0;
    prefetch_queue_.Push(Task::Item(reference));
    return due;
  }

  // Pushes all the object's children but the first, which it returns.
  [[gnu::always_inline]] WordIndex Visit(WordIndex reference) {
    const WordIndex target = model_.Instance(reference);
    std::byte* const object = model_.AddressOf(target);
    const Shape& shape = this->shapes_.Of(object);
    const auto claim = [this](WordIndex word) __attribute__((always_inline)) {
      if (this->shared_ && !lock_.Covers(word)) lock_.MoveTo(word);
    };
    if (!live_.Mark(target, model_.SizeOf(object, shape) / kWordBytes, claim)) return 0;
    if (shape.special) [[unlikely]] {
      CallRarely([this, reference] { VisitSpecial(reference); });
      return 0;
    }
    WordIndex first = 0;
    WordIndex highest = 0;
    for (std::size_t index = shape.reference_offsets.size(); index-- > 0;) {
      const WordIndex child = model_.LoadReference(object + shape.reference_offsets[index]);
      if (child == 0) continue;
      highest = std::max(highest, child);
      Push(std::exchange(first, child));
    }
    if (first != 0) live_.NoteReach(target, highest);
    return first;
  }

  void VisitSpecial(WordIndex reference) {
    std::byte* const object = model_.AddressOf(model_.Instance(reference));
    const Shape& shape = model_.ShapeOf(object);
    live_.NoteReach(model_.Instance(reference), UINT32_MAX);
    using References = ReferenceProcessor<Model>;
    if (shape.kind == ShapeKind::kReferenceArray) return this->PushElements(object);
    if (const WordIndex* const loader = classes_.Get(Model::ClassOf(object)).loader) Push(*loader);
    const bool holds_weakly = References::HoldsWeakly(object, shape, soft_expiry_ms_);
    for (const std::uint32_t offset : shape.reference_offsets) {
      const WordIndex child = model_.LoadReference(object + offset);
      if (holds_weakly && child != 0 && offset == References::ReferentOffset(shape)) {
        this->references_.Discover(reference);
      } else {
        Push(child);
      }
    }
  }

  const ClassTable& classes_;
  LiveMap& live_;
  std::int64_t soft_expiry_ms_ = 0;
};

}  // namespace heaphammer
