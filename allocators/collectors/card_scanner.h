#pragma once

#include <vector>

#include "allocators/collectors/generations.h"
#include "allocators/collectors/work_stack.h"
#include "allocators/objects/object_model.h"

namespace heaphammer {

// One thread's part in finding the old slots that may point to young objects.
template <class Model>
class alignas(kCacheLineBytes) CardScanner {
 public:
  CardScanner(const Model& model, Generations& generations) : model_(model), generations_(generations) {}

  // Puts the slots of a group's dirty cards on `stack` as runs, and cleans the cards. No thread may be copying yet,
  // since a promotion could land in a hole under one of them.
  void Gather(std::size_t group, WorkStack& stack) {
    const ObjectStarts& starts = generations_.starts();
    generations_.cards().TakeGroup(group, [&](std::size_t begin, std::size_t end) {
      dirty_cards_ += (end - begin) / kCardBytes;
      const Range dirty = {model_.base() + begin, model_.base() + end};
      if (const WordIndex object = starts.Before(begin / kWordBytes)) GatherSlots(object, dirty, stack);
      const std::size_t end_word = end / kWordBytes;
      for (std::size_t word = begin / kWordBytes; (word = starts.bits().NextSet(word, end_word)) < end_word; ++word) {
        GatherSlots(static_cast<WordIndex>(word), dirty, stack);
      }
    });
  }

  // Called once the scavenge will dirty no more cards. Returns the number of dirty cards that were gathered. An array
  // whose cards are all dirty again needs no write barrier until the next collection.
  std::size_t Finish() {
    for (std::byte* const array : written_arrays_)
      Model::SetNeedsBarrier(array, !generations_.cards().AllDirty(model_.ElementsOf(array)));
    written_arrays_.clear();
    return std::exchange(dirty_cards_, 0);
  }

 private:
  void GatherSlots(WordIndex holder, Range dirty, WorkStack& stack) {
    std::byte* const object = model_.AddressOf(holder);
    const Shape& shape = model_.ShapeOf(object);
    if (shape.kind == ShapeKind::kReferenceArray) {
      const Range elements = model_.ElementsOf(object);
      const Range both = {std::max(elements.begin, dirty.begin), std::min(elements.end, dirty.end)};
      if (both.begin < both.end) stack.PushRun(model_.OffsetOf(both.begin), both.size());
      if (elements.size() > kCardBytes && dirty.Contains(elements.begin)) written_arrays_.push_back(object);
    }
    for (const std::uint32_t offset : shape.reference_offsets) {
      std::byte* const slot = object + offset;
      if (dirty.Contains(slot) && model_.Load(slot) >= young_start_) {
        stack.Push(Task::Run(model_.OffsetOf(slot), model_.rules().reference_bytes));
      }
    }
  }

  const Model model_;
  Generations& generations_;
  const WordIndex young_start_ = generations_.young_start();
  std::size_t dirty_cards_ = 0;
  // The arrays longer than a card whose first card was dirty. Every old array that skips the barrier is among them.
  std::vector<std::byte*> written_arrays_;
};

}  // namespace heaphammer
