#include "allocators/collectors/generations.h"

namespace heaphammer {
namespace {

std::array<Space, Generations::kSpaces> CutSpaces(Range memory, const SpaceSizes& sizes, const BackendInfo& backend) {
  memory.Cut(Generations::kGuardBytes);
  const auto cut = [&](std::size_t bytes, std::unique_ptr<RangePool> (*make_pool)(Range) = nullptr) {
    const Range range = {memory.Cut(bytes), memory.begin};
    return Space(range, make_pool != nullptr ? make_pool(range) : std::make_unique<RangePool>());
  };
  return {cut(sizes.old_bytes, backend.make_swept_pool), cut(sizes.eden_bytes), cut(sizes.survivor_bytes),
          cut(sizes.survivor_bytes)};
}

}  // namespace

Generations::Generations(const SpaceSizes& reserved, const BackendInfo& backend)
    : memory_(kGuardBytes + reserved.old_bytes + reserved.eden_bytes + 2 * reserved.survivor_bytes, Pages::kHuge),
      swept_(backend.make_swept_pool != nullptr),
      spaces_(CutSpaces(memory_.range(), reserved, backend)),
      cards_(kGuardBytes + reserved.old_bytes),
      starts_(kGuardBytes + reserved.old_bytes, table_pages()) {
  Forbid({memory_.range().begin, old().reserved().begin});
}

// Rounding each side table up to huge pages would weigh too much beside a small heap.
Pages Generations::table_pages() const {
  return spaces_[0].reserved().size() >= 128 * kMiB ? Pages::kHuge : Pages::kSmall;
}

}  // namespace heaphammer
