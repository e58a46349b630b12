#pragma once

#include "allocators/collectors/generations.h"
#include "allocators/collectors/live_map.h"

namespace heaphammer {

// Rebuilds the old generation's free list from the marks, touching no object. Old holes and dead neighbours merge into
// one hole, and the last run rejoins the wilderness. Returns the bytes of the runs that were too short to keep.
std::size_t SweepOld(Generations& generations, const LiveMap& live);

}  // namespace heaphammer
