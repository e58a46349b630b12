#pragma once

#include <cstdint>
#include <vector>

#include "allocators/collectors/collectors.h"
#include "allocators/objects/builtin_classes.h"

namespace heaphammer {

// One worker's soft, weak and phantom references.
//
// A trace does not follow their referents, and notes them here. When it ends, those whose referents it never reached
// are cleared and enqueued. Whether a soft reference holds is settled when it is met, so one trace is enough.
template <class Model>
class ReferenceProcessor {
 public:
  explicit ReferenceProcessor(const Model& model) : model_(model) {}

  static std::uint32_t ReferentOffset(const Shape& shape) { return OffsetOf(shape, Reference::kReferent); }

  // Whether `object` leaves its referent to this class. A soft reference used since `soft_expiry_ms` does not.
  static bool HoldsWeakly(std::byte* object, const Shape& shape, std::int64_t soft_expiry_ms) {
    if (shape.strength != Strength::kSoft) return shape.strength != Strength::kStrong;
    const Bits64 used_ms = Model::template As<Bits64>(object + OffsetOf(shape, SoftReference::kTimestamp));
    return static_cast<std::int64_t>(used_ms) < soft_expiry_ms;
  }

  // `reference` must lead to the object once the trace is over.
  void Discover(WordIndex reference) { discovered_.push_back(reference); }

  // `survivor` gives a reference's value after the collection, or 0. Only one processor at a time may run.
  template <class Survivor>
  void Process(Survivor survivor, Generations& generations, ClearedReferences& cleared) {
    for (const WordIndex reference : discovered_) {
      std::byte* const object = model_.AddressOf(model_.Instance(reference));
      const Shape& shape = model_.ShapeOf(object);
      std::byte* const slot = object + ReferentOffset(shape);
      const WordIndex referent = survivor(model_.LoadReference(slot));
      model_.StoreReference(slot, referent);
      if (referent != 0) continue;
      ++cleared[static_cast<std::size_t>(shape.strength)];
      Enqueue(reference, object, shape, generations);
    }
    discovered_.clear();
  }

 private:
  template <class F>
  static std::uint32_t OffsetOf(const Shape& shape, F /*field*/) {
    return shape.field_offsets[kFieldIndex<SoftReference, F>];
  }

  void Enqueue(WordIndex reference, std::byte* object, const Shape& shape, Generations& generations) {
    const auto store = [&](std::byte* slot, WordIndex target) {
      model_.StoreReference(slot, target);
      if (model_.WordOf(slot) < generations.young_start() && model_.Instance(target) >= generations.young_start()) {
        generations.cards().marker().Dirty(slot);
      }
    };
    std::byte* const queue_slot = object + OffsetOf(shape, Reference::kQueue);
    const WordIndex queue = model_.Load(queue_slot);
    if (queue == 0) return;
    std::byte* const head = model_.AddressOf(queue) + model_.ShapeOf(model_.AddressOf(queue)).field_offsets[0];
    const WordIndex former = model_.LoadReference(head);
    store(object + OffsetOf(shape, Reference::kNext), former != 0 ? former : reference);
    store(head, reference);
    store(queue_slot, 0);
  }

  const Model& model_;
  std::vector<WordIndex> discovered_;
};

}  // namespace heaphammer
