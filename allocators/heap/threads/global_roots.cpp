#include "allocators/heap/threads/global_roots.h"

#include <bit>

namespace heaphammer {

WordIndex* GlobalRoots::Take() {
  const std::lock_guard lock(mutex_);
  if (open_.empty()) {
    open_.reserve(std::bit_ceil(blocks_.size() + 1));
    open_.push_back(blocks_.emplace_back(std::make_unique<Block>()).get());
  }
  Block& block = *open_.back();
  const int index = std::countr_one(block.taken);
  block.taken |= std::uint64_t{1} << index;
  if (block.full()) open_.pop_back();
  return &block.slots[index];
}

void GlobalRoots::Return(WordIndex* slot) {
  const std::lock_guard lock(mutex_);
  const std::size_t index = reinterpret_cast<std::uintptr_t>(slot) % kBlockBytes / sizeof(WordIndex);
  Block& block = *reinterpret_cast<Block*>(slot - index);
  if (block.full()) open_.push_back(&block);
  block.taken &= ~(std::uint64_t{1} << index);
  *slot = 0;
}

void GlobalRoots::AppendTo(Roots& roots) {
  const auto unused = [](const auto& block) { return block->taken == 0; };
  std::erase_if(open_, unused);
  std::erase_if(blocks_, unused);
  for (const auto& block : blocks_) roots.emplace_back(block->slots);
}

}  // namespace heaphammer
