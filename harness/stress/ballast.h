#pragma once

#include <random>
#include <vector>

#include "harness/stress/graph_model.h"

namespace heaphammer {

// One thread's large arrays, which come and go in waves so that an adaptive heap grows, shrinks and moves its pages.
// Each has a stamp in every page, which shows a page that was lost or put in the wrong place.
template <class M>
class Ballast {
 public:
  // At the top of a wave about `bytes` are alive.
  Ballast(M& mutator, std::size_t bytes)
      : stamps_(std::max<std::size_t>(1, bytes / (kMostWords / 2 * kWordBytes))),
        table_(mutator, mutator.template NewArray<Block>(stamps_.size())) {}

  // Checks the next array and replaces it, or in one lap of four mostly drops it.
  void Step(M& mutator, std::mt19937_64& random) {
    const std::size_t slot = steps_ % stamps_.size();
    const bool ebbing = steps_++ / stamps_.size() % 4 == 3;
    Check(mutator, slot);
    if (random() % 8 == 0) return;  // Some last for several laps.
    mutator.Set(mutator.Get(table_), slot, nullptr);
    stamps_[slot] = 0;
    if (ebbing) return;
    try {
      const Ref<Block> block = mutator.template NewArray<std::uint64_t>(1 + random() % kMostWords);
      stamps_[slot] = random() | 1;
      const std::span<std::uint64_t> words = mutator.Elements(block);
      for (std::size_t at = 0; at < words.size(); at += kPageWords) {
        if (std::exchange(words[at], stamps_[slot] + at) != 0) throw Mismatch("a large array was not zeroed");
      }
      mutator.Set(mutator.Get(table_), slot, block);
    } catch (const OutOfMemoryError&) {
      return;  // The slot stays empty.
    }
  }

  void CheckAll(M& mutator) const {
    for (std::size_t slot = 0; slot < stamps_.size(); ++slot) Check(mutator, slot);
  }

 private:
  using Block = Array<std::uint64_t>;

  static constexpr std::size_t kPageWords = kPageBytes / kWordBytes;
  static constexpr std::size_t kMostWords = 128 * kKiB / kWordBytes;

  void Check(M& mutator, std::size_t slot) const {
    const Ref<Block> block = mutator.Get(mutator.Get(table_), slot);
    if (static_cast<bool>(block) != (stamps_[slot] != 0)) throw Mismatch("a large array was lost or came back");
    if (!block) return;
    const std::span<std::uint64_t> words = mutator.Elements(block);
    for (std::size_t at = 0; at < words.size(); at += kPageWords) {
      if (words[at] != stamps_[slot] + at) throw Mismatch("a large array lost a page");
    }
  }

  std::vector<std::uint64_t> stamps_;  // 0 for an empty slot.
  Global<Array<Block>> table_;
  std::size_t steps_ = 0;
};

}  // namespace heaphammer
