#pragma once

#include <cstring>
#include <utility>

#include "allocators/collectors/collectors.h"
#include "allocators/collectors/copy_buffer.h"
#include "allocators/collectors/prefetch_queue.h"
#include "allocators/collectors/tracer.h"

namespace heaphammer {

// One thread's part in a scavenge. It copies depth first, so an object's children land beside it.
//
// A task's item is the offset of a slot that points to a young object not yet known to have moved. Each slot is on
// one stack, once. The thread that installs an object's forwarding pointer copies it afterwards; the others need only
// the new address, and do not look there before the scavenge ends, so relaxed order is enough.
template <class Model>
class ScavengeWorker : public Tracer<Model> {
  using Tracer<Model>::model_;
  using Tracer<Model>::stack_;

 public:
  ScavengeWorker(const Model& model, Generations& generations)
      : Tracer<Model>(model),
        generations_(generations),
        young_start_(generations.young_start()),
        cards_(generations.cards().marker()),
        starts_(generations.starts()) {}

  // Puts the slots of a group's dirty cards on the stack. No thread may be copying yet, since a promotion could land in
  // a hole under one of the cards.
  void GatherCards(std::size_t group) {
    generations_.cards().TakeGroup(group, [&](std::size_t begin, std::size_t end) {
      result_.dirty_cards += (end - begin) / kCardBytes;
      const Range dirty = {model_.base() + begin, model_.base() + end};
      if (const WordIndex object = starts_.Before(begin / kWordBytes)) GatherSlots(object, dirty);
      const std::size_t end_word = end / kWordBytes;
      for (std::size_t word = begin / kWordBytes; (word = starts_.bits().NextSet(word, end_word)) < end_word; ++word) {
        GatherSlots(static_cast<WordIndex>(word), dirty);
      }
    });
  }

  // Comes before any thread copies.
  void SizeBuffers(int workers, const CollectorStress& stress) {
    survivors_.Begin(generations_.to(), workers, stress.always_share);
    promotions_.Begin(generations_.old(), workers, stress.always_share);
  }

  void Begin(WorkExchange& exchange, const ScavengeOrders& orders) {
    Tracer<Model>::Begin(exchange);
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
    survivors_.Separate(result_.copying);
    promotions_.Separate(result_.copying);
  }

  void WorkToTheEnd() {
    do {
      Drain();
    } while (this->exchange_->Refill(stack_));
  }

  ScavengeResult Finish() {
    survivors_.Retire(result_.copying);
    promotions_.Retire(result_.copying);
    stack_.Shrink();
    return std::exchange(result_, {});
  }

 private:
  // A slot, and the young reference in it. The first of an object's is followed at once, without going by the stack.
  struct Edge {
    std::size_t slot_offset = 0;
    WordIndex reference = 0;
  };

  void Defer(Edge edge) {
    if (edge.reference == 0) return;
    __builtin_prefetch(model_.AddressOf(model_.Instance(edge.reference)), 1);
    stack_.Push(Task::Item(edge.slot_offset));
  }

  void GatherSlots(WordIndex holder, Range dirty) {
    std::byte* const object = model_.AddressOf(holder);
    const Shape& shape = model_.ShapeOf(object);
    if (shape.kind == ShapeKind::kReferenceArray) {
      const Range elements = model_.ElementsOf(object);
      const Range both = {std::max(elements.begin, dirty.begin), std::min(elements.end, dirty.end)};
      if (both.begin < both.end) stack_.PushRun(model_.OffsetOf(both.begin), both.size());
    }
    for (const std::uint32_t offset : shape.reference_offsets) {
      std::byte* const slot = object + offset;
      if (dirty.Contains(slot) && model_.Load(slot) >= young_start_) {
        stack_.Push(Task::Run(model_.OffsetOf(slot), model_.rules().reference_bytes));
      }
    }
  }

  void Drain() {
    while (true) {
      FollowItems();
      if (!stack_.empty()) {
        ScanRun(this->Peel(stack_.Pop()));
      } else if (!waiting_.empty()) {
        stack_.Push(waiting_.Pop());
      } else {
        return;
      }
    }
  }

  // The targets of a run lie anywhere in the young generation, so they wait for their memory in a queue.
  void ScanRun(Range slots) {
    model_.ForEachSlot(slots, [&](std::byte* slot) {
      const WordIndex target = model_.Load(slot);
      if (target < young_start_) return;
      // The objects made just after it are often its children.
      for (std::size_t line = 0; line < 3; ++line)
        __builtin_prefetch(model_.AddressOf(target) + line * kCacheLineBytes, 1);
      if (waiting_.full()) {
        stack_.Push(waiting_.Pop());
        FollowItems();
      }
      waiting_.Push(Task::Item(model_.OffsetOf(slot)));
    });
  }

  void FollowItems() {
    while (!stack_.empty() && !stack_.top().is_run()) {
      Edge edge = {stack_.Pop().item()};
      edge.reference = model_.LoadReference(model_.base() + edge.slot_offset);
      do {
        const auto [slot_offset, reference] = std::exchange(edge, {});
        const WordIndex moved = Evacuate(reference, edge);
        model_.Redirect(model_.base() + slot_offset, moved);
        if (slot_offset / kWordBytes < young_start_ && moved >= young_start_) cards_.Dirty(slot_offset);
        this->Tick();
      } while (edge.reference != 0);
    }
  }

  static WordIndex Whereabouts(WordIndex target, MarkWord settled) {
    return settled.forwarded() ? settled.forwardee() : target;
  }

  // On failure `mark` becomes what the winner installed.
  bool Install(std::byte* object, MarkWord& mark, MarkWord replacement) {
    if (!this->shared_ || orders_.stress.racy_forwarding) {
      Model::MarkOf(object).store(replacement.bits(), std::memory_order_relaxed);
      return true;
    }
    std::uint64_t seen = mark.bits();
    if (Model::MarkOf(object).compare_exchange_strong(seen, replacement.bits(), std::memory_order_relaxed)) return true;
    mark = MarkWord(seen);
    return false;
  }

  // Returns the object's instance from now on.
  [[gnu::always_inline]] WordIndex Evacuate(WordIndex reference, Edge& first_child) {
    const WordIndex target = model_.Instance(reference);
    std::byte* const object = model_.AddressOf(target);
    MarkWord mark(Model::MarkOf(object).load(std::memory_order_relaxed));
    if (mark.forwarded() || mark.stranded()) return Whereabouts(target, mark);
    const Shape& shape = this->ShapeOf(object);
    const std::size_t bytes = model_.SizeOf(object, shape);

    const bool due = mark.age() >= orders_.tenuring_threshold;
    std::byte* copy = due ? nullptr : survivors_.Allocate(bytes, result_.copying);
    bool promoted = copy == nullptr;
    if (promoted) copy = promotions_.Allocate(bytes, result_.copying);
    if (copy == nullptr) [[unlikely]] {
      if (due && orders_.overflow_to_survivor) copy = survivors_.Allocate(bytes, result_.copying);
      if (copy == nullptr) return Strand(target, mark);
      promoted = false;
    }

    const WordIndex moved = model_.ReferenceTo(copy);
    if (!Install(object, mark, MarkWord::ForwardedTo(moved))) [[unlikely]] {
      (promoted ? promotions_ : survivors_).Undo({copy, copy + bytes}, result_.copying);
      return Whereabouts(target, mark);
    }
    if (promoted) {
      (due ? result_.tenured_bytes : result_.overflowed_bytes) += bytes;
      if (shape.has_references()) starts_.Record(moved, bytes, promotions_.OwnsCardOf(copy));
    } else {
      if (!due) mark = mark.Older();
      result_.ages[mark.age()] += bytes;
    }
    Model::MarkOf(copy).store(mark.bits(), std::memory_order_relaxed);
    CopyBody(copy, object, bytes);
    if (shape.special) [[unlikely]] {
      PushSpecial(copy, shape, promoted ? 0 : model_.AfterMove(reference, moved));
    } else {
      first_child = PushChildren(copy, object, shape);
    }
    return moved;
  }

  // An object that fits nowhere stays where it is, and is scanned there.
  [[gnu::noinline]] WordIndex Strand(WordIndex target, MarkWord mark) {
    std::byte* const object = model_.AddressOf(target);
    if (!Install(object, mark, mark.Stranded())) return Whereabouts(target, mark);
    const Shape& shape = model_.ShapeOf(object);
    result_.stranded_bytes += model_.SizeOf(object, shape);
    PushSpecial(object, shape, 0);
    return target;
  }

  // Copies all but the mark word, with moves that overlap one another but never stray outside the object.
  static void CopyBody(std::byte* to, const std::byte* from, std::size_t bytes) {
    const auto move = [&](std::size_t offset, std::size_t width) { std::memcpy(to + offset, from + offset, width); };
    if (bytes <= 40) {
      if (bytes == 16) return move(8, 8);
      move(8, 16);
      move(bytes - 16, 16);
    } else if (bytes <= 512) {
      for (std::size_t offset = 8; offset < bytes - 32; offset += 32) move(offset, 32);
      move(bytes - 32, 32);
    } else {
      move(8, bytes - 8);
    }
  }

  // Pushes all young children but the first, which it returns. It reads the original, which is already at hand.
  [[gnu::always_inline]] Edge PushChildren(std::byte* copy, std::byte* original, const Shape& shape,
                                           std::uint32_t skipped_offset = 0) {
    Edge first;
    for (std::size_t index = shape.reference_offsets.size(); index-- > 0;) {
      const std::uint32_t offset = shape.reference_offsets[index];
      const WordIndex child = model_.LoadReference(original + offset);
      if (model_.Instance(child) < young_start_ || (skipped_offset != 0 && offset == skipped_offset)) continue;
      Defer(std::exchange(first, {model_.OffsetOf(copy) + offset, child}));
    }
    return first;
  }

  // `survivor` is the reference to the object if it went to the to-space, else 0. Only then can it let its referent go.
  [[gnu::noinline]] void PushSpecial(std::byte* object, const Shape& shape, WordIndex survivor) {
    using References = ReferenceProcessor<Model>;
    if (shape.kind == ShapeKind::kReferenceArray) return this->PushElements(object);
    if (survivor == 0 || !References::LetsGo(object, shape, orders_.soft_expiry_ms))
      return Defer(PushChildren(object, object, shape));
    const std::uint32_t referent_offset = References::ReferentOffset(shape);
    if (model_.Load(object + referent_offset) >= young_start_) this->references_.Discover(survivor);
    Defer(PushChildren(object, object, shape, referent_offset));
  }

  Generations& generations_;
  const WordIndex young_start_;
  const CardTable::Marker cards_;
  ObjectStarts& starts_;
  ScavengeOrders orders_;
  CopyBuffer survivors_;
  CopyBuffer promotions_;
  PrefetchQueue<Task> waiting_;
  ScavengeResult result_;
};

}  // namespace heaphammer
