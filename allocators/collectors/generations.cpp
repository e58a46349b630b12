#include "allocators/collectors/generations.h"

namespace heaphammer {
namespace {

std::array<Space, Generations::kSpaces> CutSpaces(Range memory, const SpaceSizes& sizes, PoolFactory swept_pool) {
  memory.Cut(Generations::kGuardBytes);
  const auto cut = [&](std::size_t bytes, PoolFactory make_pool = nullptr) {
    const Range range = {memory.Cut(bytes), memory.begin};
    return Space(range, make_pool != nullptr ? make_pool(range) : std::make_unique<RangePool>());
  };
  return {cut(sizes.old_bytes, swept_pool), cut(sizes.eden_bytes), cut(sizes.survivor_bytes),
          cut(sizes.survivor_bytes)};
}

// Rounding up to huge pages would weigh too much beside a small heap.
Pages PagesForHandles(const SpaceSizes& reserved) {
  return reserved.old_bytes >= 128 * kMiB ? Pages::kHuge : Pages::kSmall;
}

}  // namespace

Generations::Generations(const SpaceSizes& reserved, PoolFactory swept_pool, std::size_t most_handles)
    : memory_(kGuardBytes + reserved.old_bytes + reserved.eden_bytes + 2 * reserved.survivor_bytes, Pages::kHuge),
      swept_(swept_pool != nullptr),
      spaces_(CutSpaces(memory_.range(), reserved, swept_pool)),
      cards_({memory_.range().begin, old().reserved().end}),
      starts_(kGuardBytes + reserved.old_bytes),
      handles_(most_handles == 0 ? nullptr : std::make_unique<HandlePool>(most_handles, PagesForHandles(reserved))) {
  Forbid({memory_.range().begin, old().reserved().begin});
}

}  // namespace heaphammer
