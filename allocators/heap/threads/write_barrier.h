#pragma once

#include "allocators/collectors/card_table.h"
#include "allocators/objects/word_index.h"

namespace heaphammer {

// One mutator's copy of what the write barrier needs.
class WriteBarrier {
 public:
  WriteBarrier(WordIndex young_start, CardTable::Marker cards) : young_start_{young_start}, cards_(cards) {}

  bool IsOld(WordIndex instance) const { return instance < static_cast<WordIndex>(young_start_); }

  // For a slot of an old object that has just been made to point to the instance `target`.
  [[gnu::always_inline]] void Remember(const std::byte* slot, WordIndex target) const {
    if (cards_.IsDirty(slot)) [[likely]] {
      return;
    }
    // Read anew, so that the caller's IsOld need keep it in no register.
    if (Boundary{target} >= static_cast<const volatile Boundary&>(young_start_)) cards_.Dirty(slot);
  }

 private:
  // A type of its own, so that the compiler knows that no store to a root changes it.
  enum class Boundary : WordIndex {};

  const Boundary young_start_;
  const CardTable::Marker cards_;
};

}  // namespace heaphammer
