#include "allocators/heap/policy/sizing.h"

#include "allocators/heap/policy/adaptive_sizing.h"
#include "allocators/heap/policy/fixed_sizing.h"

namespace heaphammer {

std::unique_ptr<Sizing> Sizing::Make(const HeapOptions& options, std::size_t cores) {
  if (options.adaptive()) return std::make_unique<AdaptiveSizing>(options, cores);
  return std::make_unique<FixedSizing>(FixedSizes(options));
}

}  // namespace heaphammer
