#pragma once

#include <array>
#include <cstddef>

namespace heaphammer {

// Holds items back for a few turns, while the memory that they point to is fetched.
template <class Item, std::size_t kDepth>
class PrefetchQueue {
 public:
  bool empty() const { return pushed_ == popped_; }
  bool full() const { return pushed_ - popped_ == kDepth; }
  std::size_t popped() const { return popped_; }
  void Push(Item item) { items_[pushed_++ % kDepth] = item; }
  Item Pop() { return items_[popped_++ % kDepth]; }

 private:
  std::array<Item, kDepth> items_{};
  std::size_t pushed_ = 0;
  std::size_t popped_ = 0;
};

}  // namespace heaphammer
