// One round of stress: a fresh heap with random options, mutated by several threads against a model.
#pragma once

#include <cstdint>
#include <string>

#include "allocators/heap/options.h"
#include "harness/stress/planted_fault.h"
#include "harness/stress/watchdog.h"

namespace heaphammer {

struct RoundTotals {
  RoundTotals& operator+=(const RoundTotals& other);

  std::uint64_t operations = 0;
  std::uint64_t minor_collections = 0;
  std::uint64_t full_collections = 0;
  std::uint64_t shared_collections = 0;  // Those in which several threads took part.
  std::uint64_t promotion_failures = 0;
  std::uint64_t eden_growths = 0;
  std::uint64_t page_returns = 0;  // Compactions that gave pages back on the way.
  std::uint64_t out_of_memory = 0;
  std::uint64_t attachments = 0;
};

// `base` with the sizes, policy, layout and injected events that `seed` picks. Every collection is verified.
HeapOptions RandomOptions(HeapOptions base, std::uint64_t seed);

// Most rounds have a tiny heap, to collect often. One in 16 has an adaptive one that is large enough to resize itself.
bool IsLargeRound(std::uint64_t seed);

// What RandomOptions chose, mostly as flags.
std::string DescribeOptions(const HeapOptions& options);

// The seed fixes each thread's operations, but not how they interleave. Throws Mismatch; a corrupt heap aborts.
RoundTotals RunRound(const HeapOptions& options, int threads, std::uint64_t seed, OperationCount& progress,
                     PlantedFault fault = PlantedFault::kNone);

}  // namespace heaphammer
