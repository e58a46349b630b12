#include "allocators/heap/policy/sizing.h"

#include "allocators/heap/policy/adaptive_sizing.h"
#include "allocators/heap/policy/fixed_sizing.h"

namespace heaphammer {

std::unique_ptr<Sizing> Sizing::Make(const HeapOptions& options, const Processor& processor) {
  if (options.adaptive()) return std::make_unique<AdaptiveSizing>(options, processor);
  return std::make_unique<FixedSizing>(FixedSizes(options));
}

}  // namespace heaphammer
