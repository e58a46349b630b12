#pragma once

#include <algorithm>
#include <span>
#include <stdexcept>

#include "allocators/objects/word_index.h"
#include "allocators/platform/assert.h"
#include "allocators/platform/reservation.h"

namespace heaphammer {

// The slots of one thread's Locals, LocalArrays and Frames, oldest first. They never move.
class LocalStack {
 public:
  LocalStack() : memory_(kBytes, Pages::kSmall) {
    top_ = memory_.As<WordIndex>();
    Forbid(guard());
  }

  std::span<WordIndex> slots() const { return {memory_.As<WordIndex>(), top_}; }

  WordIndex* Push(WordIndex reference) {
    WordIndex* const slot = top_;
    *slot = reference;
    top_ = slot + 1;
    return slot;
  }

  std::span<WordIndex> PushNulls(std::size_t count) {
    if (count > Range{reinterpret_cast<std::byte*>(top_), guard().begin}.size() / sizeof(WordIndex)) {
      throw std::length_error("a thread has too many local roots");
    }
    const std::span pushed(top_, count);
    std::ranges::fill(pushed, 0);
    top_ += count;
    return pushed;
  }

  // Every build tests the order: the newer slots would no longer be roots, and would soon be another's. Subtracting
  // from the top, and not adding to the slot, saves each Local a register.
  void Pop(std::span<WordIndex> pushed) {
    if (top_ - pushed.size() != pushed.data()) {
      Die("a Local, LocalArray or Frame escaped the scope that made it: they end in the reverse order of their making");
    }
    top_ = pushed.data();
  }

 private:
  // Addresses only, for 16 million Locals: far more than the frames that hold them can number.
  static constexpr std::size_t kBytes = 64 * kMiB;

  Range guard() const { return {memory_.range().end - kPageBytes, memory_.range().end}; }

  WordIndex* top_ = nullptr;
  Reservation memory_;
};

}  // namespace heaphammer
