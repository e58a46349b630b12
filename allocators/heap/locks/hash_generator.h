#pragma once

#include <cstdint>

#include "allocators/objects/mark_word.h"

namespace heaphammer {

// One thread's identity hashes: a counter of its own, well mixed.
class HashGenerator {
 public:
  explicit HashGenerator(std::uint64_t thread_serial) : state_(thread_serial << 32) {}

  // It may be 0, which only makes the caller try again.
  std::uint32_t Next() {
    std::uint64_t mixed = ++state_ * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
    return static_cast<std::uint32_t>(mixed >> 32) & MarkWord::kHashMask;
  }

 private:
  std::uint64_t state_;
};

}  // namespace heaphammer
