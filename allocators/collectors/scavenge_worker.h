#pragma once

#include <utility>

#include "allocators/collectors/collectors.h"
#include "allocators/collectors/copy_buffer.h"
#include "allocators/collectors/copy_object.h"
#include "allocators/collectors/tracer.h"

namespace heaphammer {

// One thread's part in a scavenge. It copies depth first, so that an object's children land beside it. An object far
// from the last one copied first waits in the prefetch queue while its memory is fetched.
//
// A task is the offset of a slot that points to a young object and has not been updated yet. Each such slot is on
// exactly one stack, once. Forwarding pointers need only relaxed order: other workers use the new address but do not
// read the copy before the scavenge ends.
template <class Model, class Lock>
class ScavengeWorker : public Tracer<Model, Lock> {
  using Tracer<Model, Lock>::lock_;
  using Tracer<Model, Lock>::model_;
  using Tracer<Model, Lock>::stack_;
  using Tracer<Model, Lock>::prefetch_queue_;

 public:
  ScavengeWorker(const Model& model, Generations& generations, BlockLocks& locks)
      : Tracer<Model, Lock>(model, locks),
        generations_(generations),
        young_start_(generations.young_start()),
        cards_(generations.cards().marker()),
        starts_(generations.starts()) {}

  // Must be called before any worker starts copying.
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

  // Leaves a gap between the objects copied from one mutator's roots and the next one's, to prevent false sharing.
  // Those are the objects that a mutator writes most, and one shared cache line in a 4 KiB table can halve both
  // threads' speed.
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
  // A slot, and the young reference in it. An object's first edge is followed directly, and its others are pushed.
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
        ScanRun(this->SplitRun(stack_.Pop()));
      } else if (!prefetch_queue_.empty()) {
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

  // Adds `edge` to the prefetch queue. Returns the oldest edge if the queue was full, or else an empty edge.
  [[gnu::always_inline]] Edge Enqueue(Edge edge) {
    this->template PrefetchAround<true>(model_.Instance(edge.reference));
    const Edge due = prefetch_queue_.full() ? Dequeue() : Edge{};
    prefetch_queue_.Push(Task::Item(edge.slot_offset));
    return due;
  }

  [[gnu::always_inline]] Edge Dequeue() {
    const Edge edge = EdgeOf(prefetch_queue_.Pop());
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
      this->CountWork();
    }
  }

  static MarkWord MarkOf(std::byte* object) { return MarkWord(LoadRacy(Model::template As<std::uint64_t>(object))); }
  static void SetMark(std::byte* object, MarkWord mark) {
    StoreRacy(Model::template As<std::uint64_t>(object), mark.bits());
  }

  // Returns the object's mark word. If that is not forwarded or self-forwarded, this worker now holds the lock on the
  // object's block, so no other worker can move the object until this one locks another block.
  [[gnu::always_inline]] MarkWord ClaimMark(WordIndex target, std::byte* object) {
    if (this->shared_ && !lock_.Covers(target)) [[unlikely]] {
      if (!MarkOf(object).settled()) lock_.MoveTo(target);
    }
    return MarkOf(object);
  }

  // Copies the object unless that has been done, and returns its new address. Its first young child goes to
  // `first_child`.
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

  // Pushes all young children but the first, which it returns. It reads them from the original, which is in the cache.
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

  // Scans a reference array, a Reference or another object that the fast path cannot. `survivor` is the reference to
  // the object if it was copied to the to-space, and otherwise 0. Only a Reference in the to-space holds its referent
  // weakly.
  [[gnu::noinline]] void PushSpecial(std::byte* object, WordIndex survivor) {
    const Shape& shape = model_.ShapeOf(object);
    using References = ReferenceProcessor<Model>;
    if (shape.kind == ShapeKind::kReferenceArray) {
      if (model_.WordOf(object) < young_start_) Model::SetNeedsBarrier(object, true);
      return this->PushElements(object);
    }
    if (survivor == 0 || !References::HoldsWeakly(object, shape, orders_.soft_expiry_ms))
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
