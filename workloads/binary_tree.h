#pragma once

#include <cstdint>

#include "workloads/memory.h"

namespace heaphammer {

// Complete binary trees of a class that has the fields kLeft and kRight. A tree of depth 0 is one node.
template <class Node>
class BinaryTree {
 public:
  static constexpr std::uint64_t NodesOf(int depth) { return (std::uint64_t{2} << depth) - 1; }

  // Parents come before their children, so an old node may get a young child. This and the count are as plain as
  // scripts/peers/Reference.java has them: to tune only one side would make the comparison unfair.
  template <Memory M>
  static RefIn<M, Node> Build(M& memory, int depth) {
    const auto node = memory.template New<Node>();
    if (depth == 0) return node;
    const auto parent = memory.Root(node);
    const auto left = Build(memory, depth - 1);
    memory.Set(parent, Node::kLeft, left);
    const auto right = Build(memory, depth - 1);
    memory.Set(parent, Node::kRight, right);
    return parent.get();
  }

  // Counts and drops a tree, polling on the way.
  template <Memory M>
  static std::uint64_t Consume(M& memory, RefIn<M, Node> node, int depth) {
    if (depth <= kDepthBetweenPolls) return ConsumeAtOnce(memory, node);
    const auto parent = memory.Root(node);
    memory.Poll();
    std::uint64_t count = 1 + Consume(memory, memory.Get(parent, Node::kLeft), depth - 1);
    count += Consume(memory, memory.Get(parent, Node::kRight), depth - 1);
    memory.Drop(parent);
    return count;
  }

 private:
  // A tree this deep is counted in a few microseconds, which is as long as a collection should wait for a thread.
  static constexpr int kDepthBetweenPolls = 10;

  template <Memory M>
  static std::uint64_t ConsumeAtOnce(M& memory, RefIn<M, Node> node) {
    std::uint64_t count = 1;
    if (const auto left = memory.Get(node, Node::kLeft)) {
      count += ConsumeAtOnce(memory, left);
      count += ConsumeAtOnce(memory, memory.Get(node, Node::kRight));
    }
    memory.Drop(node);
    return count;
  }
};

// Two references and nothing else.
struct BareNode {
  static constexpr Field<BareNode, "left"> kLeft{};
  static constexpr Field<BareNode, "right"> kRight{};
  static constexpr Class kClass{"Node", kLeft, kRight};
};

}  // namespace heaphammer
