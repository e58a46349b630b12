// Tells AddressSanitizer which bytes of a reservation hold objects. Without it these do nothing.
#pragma once

#include <sanitizer/asan_interface.h>

#include "allocators/platform/range.h"

namespace heaphammer {

inline void Poison(Range range) { ASAN_POISON_MEMORY_REGION(range.begin, range.size()); }
inline void Unpoison(Range range) { ASAN_UNPOISON_MEMORY_REGION(range.begin, range.size()); }

}  // namespace heaphammer
