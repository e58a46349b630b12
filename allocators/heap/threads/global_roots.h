#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "allocators/collectors/collectors.h"

namespace heaphammer {

// The slots behind Global handles. Any thread may take or return one at any time, attached or not.
class GlobalRoots {
 public:
  // The slot holds null, and never moves.
  WordIndex* Take();
  void Return(WordIndex* slot);

  // Keeps unattached threads from returning slots while a collection uses them.
  [[nodiscard]] std::unique_lock<std::mutex> Freeze() { return std::unique_lock(mutex_); }

  // Needs Freeze. It first frees the blocks with no slot in use, so a collection's work follows the handles that exist.
  void AppendTo(Roots& roots);

 private:
  static constexpr std::size_t kBlockBytes = 256;

  // Its alignment leads from a slot to it.
  struct alignas(kBlockBytes) Block {
    static constexpr std::size_t kSlots = (kBlockBytes - sizeof(std::uint64_t)) / sizeof(WordIndex);
    static_assert(kSlots < 64);

    bool full() const { return taken == (std::uint64_t{1} << kSlots) - 1; }

    std::array<WordIndex, kSlots> slots{};
    std::uint64_t taken = 0;  // A bit for each slot.
  };

  std::mutex mutex_;
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Block*> open_;  // Those that are not full. It has room for all, so that Return cannot fail.
};

}  // namespace heaphammer
