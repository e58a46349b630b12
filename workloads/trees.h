#pragma once

#include <cstdint>

#include "workloads/memory.h"
#include "workloads/workload.h"

namespace heaphammer {

// Beside one lasting tree, builds and counts trees in five stages of growing depth, with a fifth of the ops for each.
class Trees {
 public:
  explicit Trees(const Job& job) : ops_(job.ops), depth_(static_cast<int>(job.parameters.at("depth"))) {}

  static WorkloadInfo Info() {
    return {"trees",
            "build and count one node of a binary tree, beside a lasting tree",
            "roots, copying",
            100'000'000,
            {{"depth", "depth of the lasting tree and of the deepest others", 20, 0, 28}}};
  }

  template <Memory M>
  std::uint64_t Run(M& memory, int /*thread*/) const {
    const auto lasting = memory.Root(Build(memory, depth_));
    std::uint64_t sum = 0;
    for (int stage = 1; stage <= kStages; ++stage) {
      const int depth = DepthOf(stage);
      for (std::uint64_t left = TreesIn(stage); left > 0; --left) sum += Consume(memory, Build(memory, depth), depth);
    }
    return sum + Consume(memory, lasting.get(), depth_);
  }

  std::uint64_t Expected(int /*thread*/) const { return Operations(); }

  // Only whole trees are built, and the lasting one comes on top of the ops.
  std::uint64_t Operations() const {
    std::uint64_t nodes = NodesOf(depth_);
    for (int stage = 1; stage <= kStages; ++stage) nodes += TreesIn(stage) * NodesOf(DepthOf(stage));
    return nodes;
  }

 private:
  struct Node {
    static constexpr Field<Node, "left"> kLeft{};
    static constexpr Field<Node, "right"> kRight{};
    static constexpr Class kClass{"Node", kLeft, kRight};
  };

  static constexpr int kStages = 5;
  // A tree this deep is counted in a few microseconds, which is as long as a collection should wait for a thread.
  static constexpr int kDepthBetweenPolls = 10;

  static std::uint64_t NodesOf(int depth) { return (std::uint64_t{2} << depth) - 1; }
  int DepthOf(int stage) const { return depth_ * stage / kStages; }
  std::uint64_t TreesIn(int stage) const { return ops_ / kStages / NodesOf(DepthOf(stage)); }

  // Parents come before their children, so an old node may get a young child. Here and below a leaf, which every second
  // node is, costs no call: a JVM's compiler sees to that by itself.
  template <Memory M>
  [[gnu::always_inline]] static RefIn<M, Node> Build(M& memory, int depth) {
    const auto node = memory.template New<Node>();
    return depth == 0 ? node : AddChildren(memory, node, depth);
  }

  template <Memory M>
  [[gnu::noinline]] static RefIn<M, Node> AddChildren(M& memory, RefIn<M, Node> node, int depth) {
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

  template <Memory M>
  [[gnu::always_inline]] static std::uint64_t ConsumeAtOnce(M& memory, RefIn<M, Node> node) {
    const std::uint64_t count = memory.Get(node, Node::kLeft) ? 1 + ConsumeChildren(memory, node) : 1;
    memory.Drop(node);
    return count;
  }

  template <Memory M>
  [[gnu::noinline]] static std::uint64_t ConsumeChildren(M& memory, RefIn<M, Node> node) {
    const std::uint64_t count = ConsumeAtOnce(memory, memory.Get(node, Node::kLeft));
    return count + ConsumeAtOnce(memory, memory.Get(node, Node::kRight));
  }

  std::uint64_t ops_;
  int depth_;
};

}  // namespace heaphammer
