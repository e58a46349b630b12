#pragma once

#include <atomic>
#include <cstdint>

#include "allocators/backends/allocation_stats.h"
#include "allocators/platform/reservation.h"

namespace heaphammer {

// The links of the nodes 1, 2, .. of any number of stacks. They live outside the memory that the nodes stand for, so a
// stalled thread that reads a stale link reads nobody's data.
class Links {
 public:
  explicit Links(std::size_t nodes) : next_(nodes + 1) {}

  // Relaxed: a link is published and taken with the head of its stack.
  std::uint32_t Next(std::uint32_t node) const { return std::atomic_ref(next_[node]).load(std::memory_order_relaxed); }
  void Link(std::uint32_t node, std::uint32_t next) {
    std::atomic_ref(next_[node]).store(next, std::memory_order_relaxed);
  }

 private:
  ZeroedTable<std::uint32_t> next_;
};

// A lock-free stack of nodes; 0 means none. The head carries a 32-bit tag that every removal raises, so a removal
// that stalled cannot succeed on a head that has left and come back.
// A push releases all that its thread wrote to the node, and whoever removes the node acquires it.
class IndexStack {
 public:
  void Push(std::uint32_t node, Links& links, CasCount& count) {
    std::uint64_t seen = head_.load(std::memory_order_relaxed);
    do {
      links.Link(node, NodeOf(seen));
    } while (!count.Try(head_, seen, (seen & kTagMask) | node, std::memory_order_release));
  }

  // Removes the top node if `accept` likes it. `accept` may be shown a node that has just gone to another thread.
  template <class Accept>
  std::uint32_t PopIf(const Links& links, CasCount& count, Accept accept) {
    std::uint64_t seen = head_.load(std::memory_order_acquire);
    while (NodeOf(seen) != 0 && accept(NodeOf(seen))) {
      if (count.Try(head_, seen, Retagged(seen) | links.Next(NodeOf(seen)), std::memory_order_acquire)) {
        return NodeOf(seen);
      }
    }
    return 0;
  }

  std::uint32_t Pop(const Links& links, CasCount& count) {
    return PopIf(links, count, [](std::uint32_t /*node*/) { return true; });
  }

  // Removes the whole chain and returns its first node.
  std::uint32_t PopAll(CasCount& count) {
    std::uint64_t seen = head_.load(std::memory_order_relaxed);
    while (NodeOf(seen) != 0 && !count.Try(head_, seen, Retagged(seen), std::memory_order_acquire)) {
    }
    return NodeOf(seen);
  }

  // These two need all other threads stopped.
  std::uint32_t top() const { return NodeOf(head_.load(std::memory_order_relaxed)); }
  void Clear() { head_.store(0, std::memory_order_relaxed); }

 private:
  static constexpr std::uint64_t kTagUnit = std::uint64_t{1} << 32;
  static constexpr std::uint64_t kTagMask = ~(kTagUnit - 1);

  static std::uint32_t NodeOf(std::uint64_t head) { return static_cast<std::uint32_t>(head); }
  static std::uint64_t Retagged(std::uint64_t head) { return (head & kTagMask) + kTagUnit; }

  std::atomic<std::uint64_t> head_ = 0;
};

}  // namespace heaphammer
