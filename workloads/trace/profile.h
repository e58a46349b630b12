// What a recorded process asked of its allocator.
#pragma once

#include <array>
#include <cstdint>

#include "workloads/trace/reader.h"

namespace heaphammer::trace {

// Bin 0 holds the values 0 and 1, and bin i those above 2^(i-1), up to 2^i.
struct Histogram {
  struct Bin {
    std::uint64_t blocks = 0;
    std::uint64_t bytes = 0;
  };

  void Add(std::uint64_t value, std::uint64_t block_bytes);

  std::array<Bin, 65> bins{};
};

// A reallocation ends one block and makes another. Sizes are those that the program asked for.
struct Profile {
  std::uint64_t blocks() const { return allocations + reallocations; }
  std::uint64_t ended_blocks() const { return frees + reallocations; }

  std::uint64_t threads = 0;
  std::uint64_t allocations = 0;
  std::uint64_t zeroed_allocations = 0;  // This and the next are among the allocations.
  std::uint64_t aligned_allocations = 0;
  std::uint64_t reallocations = 0;
  std::uint64_t frees = 0;
  std::uint64_t cross_thread_blocks = 0;  // Ended by another thread than made them.
  std::uint64_t allocated_bytes = 0;
  std::uint64_t peak_live_bytes = 0;
  std::uint64_t peak_live_blocks = 0;
  Histogram::Bin never_freed;
  Histogram sizes;
  Histogram lifetimes;  // Of ended blocks: how many blocks the process made during the life of each, itself included.
};

Profile ProfileOf(const Trace& trace);

}  // namespace heaphammer::trace
