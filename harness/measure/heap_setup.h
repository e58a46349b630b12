// From a trial's settings to the heap's options.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "allocators/heap/options.h"
#include "harness/measure/trial.h"

namespace heaphammer {

// Throws std::invalid_argument unless the case's size and flags make a heap. A baseline is held to the same rules, so a
// mistake is refused whichever backends are chosen.
HeapOptions HeapOptionsFor(const Case& test, const Contender& contender);

// The size that -Xmx gives, if it is among the flags.
std::optional<std::uint64_t> HeapBytesSetBy(std::span<const std::string> flags);

// The largest default heap under a limit on memory. It leaves a quarter for side tables and the harness.
std::uint64_t LargestDefaultHeapBytes(std::uint64_t memory_limit_bytes);

// A default size for the heap, lowered to fit the memory limit of this process's control groups. The first call that
// lowers a size says so on standard error.
std::uint64_t FitDefaultHeap(std::uint64_t wanted_bytes);

}  // namespace heaphammer
