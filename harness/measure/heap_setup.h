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

}  // namespace heaphammer
