// A stopped heap as a graph.
#pragma once

#include <cstdint>

#include "allocators/collectors/word_bitmap.h"
#include "allocators/heap/heap_view.h"

namespace heaphammer {

struct Edge {
  enum class Kind {
    kField,
    kElement,
    kLoader,  // From an object to the loader of its class.
  };

  Kind kind;
  std::uint32_t index;  // Of the element, or among the class's fields.
  Strength strength;
  WordIndex target;
};

// Calls visit(edge) for each reference that `object` holds, null ones aside.
template <class Visit>
void ForEachEdge(const HeapView& view, WordIndex object, Visit&& visit) {
  const GeneralModel& model = view.model();
  const ClassInfo& info = view.ClassOf(object);
  std::byte* const address = model.AddressOf(object);
  const auto offer = [&](const Edge& edge) {
    if (edge.target != 0) visit(edge);
  };
  std::uint32_t index = 0;
  if (info.kind == ShapeKind::kReferenceArray) {
    model.ForEachSlot(model.ElementsOf(address), [&](std::byte* slot) {
      offer({Edge::Kind::kElement, index++, Strength::kStrong, model.Load(slot)});
    });
    return;
  }
  for (; index < info.fields.size(); ++index) {
    if (info.fields[index].type != FieldType::kReference) continue;
    offer({Edge::Kind::kField, index, index == 0 ? info.strength : Strength::kStrong,
           model.Load(address + info.field_offsets[index])});
  }
  offer({Edge::Kind::kLoader, 0, Strength::kStrong, view.LoaderOf(info)});
}

// Some of a heap's objects. It costs a bit for each word of the pages that they lie in.
class ObjectSet {
 public:
  explicit ObjectSet(const HeapView& view) : bits_(view.generations().reserved_bytes()) {}

  bool Contains(WordIndex object) const { return bits_.Test(object); }

  // False if it was there already.
  bool Insert(WordIndex object) {
    if (Contains(object)) return false;
    bits_.CellOf(object) |= WordBitmap::BitOf(object);
    end_ = std::max(end_, std::size_t{object} + 1);
    return true;
  }

  // Inserts all that the roots lead to, through references no weaker than `weakest`.
  void InsertReachable(const HeapView& view, Strength weakest);

  // In address order.
  template <class Visit>
  void ForEach(Visit&& visit) const {
    for (std::size_t word = bits_.NextSet(0, end_); word < end_; word = bits_.NextSet(word + 1, end_)) {
      visit(static_cast<WordIndex>(word));
    }
  }

 private:
  WordBitmap bits_;
  std::size_t end_ = 0;
};

}  // namespace heaphammer
