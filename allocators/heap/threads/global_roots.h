#pragma once

#include <deque>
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

  // Needs Freeze.
  void AppendTo(Roots& roots);

 private:
  using Block = std::array<WordIndex, 64>;

  std::mutex mutex_;
  std::deque<Block> blocks_;
  std::vector<WordIndex*> free_;
};

}  // namespace heaphammer
