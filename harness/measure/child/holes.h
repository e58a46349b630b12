#pragma once

#include "allocators/backends/range_pool.h"
#include "harness/measure/metrics.h"

namespace heaphammer {

// Describes the free memory of a pool whose region starts at `begin`, while no thread uses it. Holes that touch are
// one, and a hole that touches the wilderness is part of that.
Holes SurveyHoles(const RangePool& pool, const std::byte* begin);

}  // namespace heaphammer
