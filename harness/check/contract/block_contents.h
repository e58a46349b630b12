// What clients write to their blocks, and which bytes of a large block they touch.
#pragma once

#include <optional>

#include "harness/check/contract/environment.h"

namespace heaphammer::check {

// How much of a run of bytes is touched. All threads that share blocks must use the same.
struct Coverage {
  std::uint64_t edge_bytes = 16;  // This many at each end, and so all of a run that is up to twice as long.
  std::uint64_t probes = 2;       // At most this many words between the ends, evenly spaced.
};

// The contents that a block should have, as a function of the offset.
class Pattern {
 public:
  static Pattern Zeros() { return {0, 0, 0}; }
  // No byte of it is zero, so that it shows in a block that calloc did not clear.
  static Pattern Of(const MallocBlock& block);

  std::uint64_t WordAt(std::uint64_t index) const { return (first_ + index * step_) | set_bits_; }

 private:
  Pattern(std::uint64_t first, std::uint64_t step, std::uint64_t set_bits)
      : first_(first), step_(step), set_bits_(set_bits) {}

  std::uint64_t first_;
  std::uint64_t step_;
  std::uint64_t set_bits_;
};

// Writes and compares samples of the bytes from `begin` to `end` of the block at `address`. Which bytes are sampled
// depends only on `begin` and `end`.
class BlockContents {
 public:
  BlockContents(MallocEnvironment& environment, Coverage coverage) : environment_(environment), coverage_(coverage) {}

  void Fill(std::byte* address, std::uint64_t begin, std::uint64_t end, Pattern pattern) const;

  // Returns the offset of the first sampled byte that differs from `pattern`.
  std::optional<std::uint64_t> FindMismatch(const std::byte* address, std::uint64_t begin, std::uint64_t end,
                                            Pattern pattern) const;

 private:
  MallocEnvironment& environment_;
  Coverage coverage_;
};

}  // namespace heaphammer::check
