#pragma once

#include <cstdint>

namespace heaphammer::check {

// Records which bytes of the address space clients hold. It is lock-free, so that it neither orders the threads nor
// leaves a lock taken in the child of a fork. A block costs one step for each of its pages, and not for each byte.
class Ledger {
 public:
  // Throws std::system_error if its addresses cannot be reserved.
  Ledger();

  // Returns false if any of the bytes is held already. The ledger is of no use after that.
  bool Hold(std::uintptr_t begin, std::uint64_t bytes) { return Flip(begin, begin + bytes, 1); }
  void Unhold(std::uintptr_t begin, std::uint64_t bytes) { Flip(begin, begin + bytes, -1); }

 private:
  bool Flip(std::uintptr_t begin, std::uintptr_t end, int sign);
  bool FlipBits(std::uintptr_t begin, std::uintptr_t end);

  std::int32_t* pages_;  // For each page, kWholePage if one block covers it, or else the blocks that hold part of it.
  std::uint64_t* bits_;  // A bit for each byte, which is used only in pages that are held in part.
};

// Returns zeroed memory that takes up no room until it is touched. `mapping` is MAP_PRIVATE or MAP_SHARED. Throws
// std::system_error.
void* ReserveLazily(std::uint64_t bytes, int mapping);

}  // namespace heaphammer::check
