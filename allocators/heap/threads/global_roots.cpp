#include "allocators/heap/threads/global_roots.h"

namespace heaphammer {

WordIndex* GlobalRoots::Take() {
  const std::lock_guard lock(mutex_);
  if (free_.empty()) {
    // Room for every slot, so that Return cannot fail.
    free_.reserve(std::bit_ceil((blocks_.size() + 1) * Block().size()));
    for (WordIndex& slot : blocks_.emplace_back()) free_.push_back(&slot);
  }
  WordIndex* const slot = free_.back();
  free_.pop_back();
  return slot;
}

void GlobalRoots::Return(WordIndex* slot) {
  const std::lock_guard lock(mutex_);
  *slot = 0;
  free_.push_back(slot);
}

void GlobalRoots::AppendTo(Roots& roots) { roots.insert(roots.end(), blocks_.begin(), blocks_.end()); }

}  // namespace heaphammer
