#pragma once

#include <utility>

#include "allocators/collectors/collectors.h"
#include "allocators/collectors/copy_buffer.h"
#include "allocators/collectors/copy_object.h"
#include "allocators/collectors/tracer.h"

namespace heaphammer {

// One thread's part in a scavenge. It copies depth first, so an object's children land beside it, except that an object
// far from the last waits in a queue while its memory is fetched.
//
// A task's item is the offset of a slot that points to a young object not yet known to have moved. Each slot is on
// one stack, once. Other threads than the one that copies an object need only its new address, and do not look there
// before the scavenge ends, so relaxed order is enough for a forwarding pointer.
template <class Model, class Lock>
class ScavengeWorker : public Tracer<Model, Lock> {
  using Tracer<Model, Lock>::lock_;
  using Tracer<Model, Lock>::model_;
  using Tracer<Model, Lock>::stack_;
  using Tracer<Model, Lock>::waiting_;

 public:
  ScavengeWorker(const Model& model, Generations& generations, BlockLocks& locks)
      : Tracer<Model, Lock>(model, locks),
        generations_(generations),
        young_start_(generations.young_start()),
        cards_(generations.cards().marker()),
        starts_(generations.starts()) {}

  // Comes before any thread copies.
  void SizeBuffers(int workers, bool inject_delays) {
    survivors_.Begin(generations_.to(), workers, inject_delays);
    promotions_.Begin(generations_.old(), workers, inject_delays);
  }

  void Begin(WorkExchange& exchange, const ScavengeOrders& orders) {
    Tracer<Model, Lock>::Begin(exchange);
    orders_ = orders;
    result_.workers = 1;
  }

  void EvacuateRoots(std::span<WordIndex> roots) {
    for (WordIndex& root : roots) {
      if (model_.Instance(root) < young_start_) continue;
      Edge first_child;
      root = model_.AfterMove(root, Evacuate(root, first_child));
      Defer(first_child);
    }
  }

  // What a thread holds in its own roots is what it writes most. Packed beside another thread's, one shared cache line
  // of a 4 KiB table is enough to slow both by half.
  void SeparateThreads() {
    survivors_.Separate();
    promotions_.Separate();
  }

  void WorkToTheEnd() {
    this->DrainToTheEnd([this] { Drain(); });
  }

  ScavengeResult Finish() {
    survivors_.Retire();
    promotions_.Retire();
    return std::exchange(result_, {});
  }

 private:
  // A slot, and the young reference in it. The first of an object's is followed at once, without going by the stack.
  struct Edge {
    std::size_t slot_offset = 0;
    WordIndex reference = 0;
  };

  [[gnu::always_inline]] void Defer(Edge edge) {
    if (edge.reference != 0) stack_.Push(Task::Item(edge.slot_offset));
  }

  void Drain() {
    while (true) {
      if (const Edge edge = PopEdge(); edge.reference != 0) {
        Follow(edge);
      } else if (!stack_.empty()) {
        ScanRun(this->Peel(stack_.Pop()));
      } else if (!waiting_.empty()) {
        Follow(Dequeue());
      } else {
        return;
      }
    }
  }

  void ScanRun(Range slots) {
    model_.ForEachSlot(slots, [&](std::byte* slot) {
      const WordIndex reference = model_.LoadReference(slot);
      if (model_.Instance(reference) < young_start_) return;
      if (const Edge due = Enqueue({model_.OffsetOf(slot), reference}); due.reference != 0) Follow(due);
    });
  }

  // Returns the edge whose turn has come, or none if the queue had room.
  [[gnu::always_inline]] Edge Enqueue(Edge edge) {
    this->template PrefetchAround<true>(model_.Instance(edge.reference));
    const Edge due = waiting_.full() ? Dequeue() : Edge{};
    waiting_.Push(Task::Item(edge.slot_offset));
    return due;
  }

  [[gnu::always_inline]] Edge Dequeue() {
    const Edge edge = EdgeOf(waiting_.Pop());
    latest_ = model_.Instance(edge.reference);
    return edge;
  }

  // The next slot on the stack, unless that is empty or has a run on top.
  [[gnu::always_inline]] Edge PopEdge() {
    if (stack_.empty() || stack_.top().is_run()) return {};
    return EdgeOf(stack_.Pop());
  }

  [[gnu::always_inline]] Edge EdgeOf(Task task) const {
    return {task.item(), model_.LoadReference(model_.base() + task.item())};
  }

  [[gnu::always_inline]] void Redirect(std::size_t slot_offset, WordIndex moved) {
    model_.Redirect(model_.base() + slot_offset, moved);
    if (slot_offset / kWordBytes < young_start_ && moved >= young_start_) cards_.Dirty(model_.base() + slot_offset);
  }

  // Goes on until the stack is empty or has a run on top.
  void Follow(Edge edge) {
    while (edge.reference != 0) {
      if (!IsNear(model_.Instance(edge.reference), latest_)) {
        edge = Enqueue(edge);
        if (edge.reference == 0) {
          edge = PopEdge();
          continue;
        }
      }
      latest_ = model_.Instance(edge.reference);
      this->template PrefetchAhead<true>(latest_);
      const auto [slot_offset, reference] = std::exchange(edge, {});
      Redirect(slot_offset, Evacuate(reference, edge));
      if (edge.reference == 0) edge = PopEdge();
      this->Tick();
    }
  }

  static MarkWord MarkOf(std::byte* object) { return MarkWord(LoadRacy(Model::template As<std::uint64_t>(object))); }
  static void SetMark(std::byte* object, MarkWord mark) {
    StoreRacy(Model::template As<std::uint64_t>(object), mark.bits());
  }

  // Unless the word that it returns is settled, no other thread will move the object before this one claims another.
  [[gnu::always_inline]] MarkWord ClaimMark(WordIndex target, std::byte* object) {
    if (this->shared_ && !lock_.Covers(target)) [[unlikely]] {
      if (!MarkOf(object).settled()) lock_.MoveTo(target);
    }
    return MarkOf(object);
  }

  // Returns the object's instance from now on.
  [[gnu::always_inline]] WordIndex Evacuate(WordIndex reference, Edge& first_child) {
    const WordIndex target = model_.Instance(reference);
    std::byte* const object = model_.AddressOf(target);
    MarkWord mark = ClaimMark(target, object);
    if (mark.settled()) return mark.forwarded() ? mark.forwardee() : target;
    const Shape& shape = this->shapes_.Of(object);
    const std::size_t bytes = model_.SizeOf(object, shape);

    const bool due = mark.age() >= orders_.tenuring_threshold;
    std::byte* copy = due ? nullptr : survivors_.Allocate(bytes);
    if (copy != nullptr) {
      mark = mark.Older();
      result_.ages[mark.age()] += bytes;
    } else if (copy = promotions_.Allocate(bytes); copy != nullptr) {
      (due ? result_.tenured_bytes : result_.overflowed_bytes) += bytes;
      if (shape.has_references()) starts_.Record(model_.ReferenceTo(copy), bytes, promotions_.OwnsCardOf(copy));
    } else if (copy = due && orders_.overflow_to_survivor ? survivors_.Allocate(bytes) : nullptr; copy != nullptr) {
      result_.ages[mark.age()] += bytes;
    } else {
      CallRarely([this, object] { SelfForward(object); });
      return target;
    }

    const WordIndex moved = model_.ReferenceTo(copy);
    CopyObject(copy, object, bytes);
    SetMark(copy, mark);
    SetMark(object, MarkWord::ForwardedTo(moved));
    if (shape.special) [[unlikely]] {
      CallRarely([this, reference, moved] {
        PushSpecial(model_.AddressOf(moved), moved < young_start_ ? 0 : model_.AfterMove(reference, moved));
      });
    } else {
      first_child = PushChildren(copy, object, shape.reference_offsets);
    }
    return moved;
  }

  // An object that fits nowhere stays where it is, and is scanned there.
  void SelfForward(std::byte* object) {
    SetMark(object, MarkOf(object).SelfForwarded());
    result_.self_forwarded_bytes += model_.SizeOf(object, model_.ShapeOf(object));
    PushSpecial(object, 0);
  }

  // Pushes all young children but the first, which it returns. It reads the original, which is already at hand.
  [[gnu::always_inline]] Edge PushChildren(std::byte* copy, std::byte* original, std::span<const std::uint32_t> offsets,
                                           std::uint32_t skipped_offset = 0) {
    Edge first;
    for (std::size_t index = offsets.size(); index-- > 0;) {
      const std::uint32_t offset = offsets[index];
      const WordIndex child = model_.LoadReference(original + offset);
      if (model_.Instance(child) < young_start_ || (skipped_offset != 0 && offset == skipped_offset)) continue;
      Defer(std::exchange(first, {model_.OffsetOf(copy) + offset, child}));
    }
    return first;
  }

  // `survivor` is the reference to the object if it went to the to-space, else 0. Only then can it let its referent go.
  [[gnu::noinline]] void PushSpecial(std::byte* object, WordIndex survivor) {
    const Shape& shape = model_.ShapeOf(object);
    using References = ReferenceProcessor<Model>;
    if (shape.kind == ShapeKind::kReferenceArray) {
      if (model_.WordOf(object) < young_start_) Model::SetNeedsBarrier(object, true);
      return this->PushElements(object);
    }
    if (survivor == 0 || !References::LetsGo(object, shape, orders_.soft_expiry_ms))
      return Defer(PushChildren(object, object, shape.reference_offsets));
    const std::uint32_t referent_offset = References::ReferentOffset(shape);
    if (model_.Load(object + referent_offset) >= young_start_) this->references_.Discover(survivor);
    Defer(PushChildren(object, object, shape.reference_offsets, referent_offset));
  }

  Generations& generations_;
  const WordIndex young_start_;
  const CardTable::Marker cards_;
  ObjectStarts& starts_;
  ScavengeOrders orders_;
  ScavengeResult result_;
  CopyBuffer survivors_{result_.copying};
  CopyBuffer promotions_{result_.copying};
  WordIndex latest_ = 0;  // Where the last object was copied from.
};

}  // namespace heaphammer
