#pragma once

#include "harness/check/clients/allocator_execution.h"

namespace heaphammer::check {

// Learns which sizes and regions the allocator serves, with one call at a time. On the way it tries every size that it
// learns of, and those that overflow. It leaves nothing to chance. After a fault it goes on, unless `on_finding`
// throws.
Profile Probe(AllocatorExecution& execution, const Image& image, const std::function<void(Finding)>& on_finding);

// Sizes at which arithmetic on `bytes` wraps or is cut short. `small_bytes` is a size that the plugin serves.
std::vector<std::uint64_t> HugeSizes(std::uint64_t small_bytes);

}  // namespace heaphammer::check
