// What the malloc that serves this process tells of itself. Only functions of its own library are called.
#pragma once

#include <cstdint>
#include <optional>

#include "harness/measure/metrics.h"

namespace heaphammer {

// By malloc_usable_size.
std::optional<std::size_t> MallocUsableBytes(void* block);

// The memory that it has from the kernel and has not given back: for jemalloc and glibc.
std::optional<std::uint64_t> MallocHeldBytes();

// jemalloc's counts of its locks and refills, since this was made.
class MallocCounters {
 public:
  MallocCounters();
  std::optional<Contention> Read() const;

 private:
  std::uint64_t earlier_refills_ = 0;
};

}  // namespace heaphammer
