// RC11's axiom for seq_cst operations and fences: the relation psc has no cycle.
#pragma once

#include <span>

#include "harness/check/machine/memory_model.h"

namespace heaphammer::check {

inline constexpr std::size_t kMaxOrderedEvents = 128;

// `events` are consecutive, in the order of execution, and include all that could lie on a cycle.
bool HasSeqCstOrder(std::span<const ModelEvent* const> events);

}  // namespace heaphammer::check
