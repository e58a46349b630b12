// The most that a scenario may ask for. docs/scenarios.md lists these.
#pragma once

#include <cstddef>
#include <cstdint>

#include "allocators/platform/units.h"

namespace heaphammer::scenario {

inline constexpr std::size_t kMaxFileBytes = 32 * kMiB;
inline constexpr std::size_t kMaxNameBytes = 255;
inline constexpr std::size_t kMaxNesting = 200;       // Of blocks and expressions.
inline constexpr std::size_t kMaxClassNesting = 100;  // Of superclasses, and of initialisers that start others.
inline constexpr std::size_t kMaxClasses = 200'000;
inline constexpr std::size_t kMaxUndeclaredTypes = 2'000;
inline constexpr std::size_t kMaxFields = 2'000'000;  // Of all classes, each counted with those it inherits.
inline constexpr std::size_t kMaxParameters = 16;
inline constexpr std::size_t kMaxThreads = 64;
inline constexpr std::int64_t kMaxWaitMs = 60'000;
inline constexpr std::size_t kMaxCallDepth = 10'000;
inline constexpr std::size_t kMaxSlots = 8'000'000;  // The variables of all active frames.

}  // namespace heaphammer::scenario
