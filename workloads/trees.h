#pragma once

#include <cstdint>

#include "workloads/binary_tree.h"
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
            {{"depth", "depth of the lasting tree and of the deepest others", 20, 0, 28}},
            Needs::kNothing,
            Family::kReference};
  }

  template <Memory M>
  std::uint64_t Run(M& memory, int /*thread*/) const {
    const auto lasting = memory.Root(Tree::Build(memory, depth_));
    std::uint64_t sum = 0;
    for (int stage = 1; stage <= kStages; ++stage) {
      const int depth = DepthOf(stage);
      for (std::uint64_t left = TreesIn(stage); left > 0; --left)
        sum += Tree::Consume(memory, Tree::Build(memory, depth), depth);
    }
    return sum + Tree::Consume(memory, lasting.get(), depth_);
  }

  std::uint64_t Expected(int /*thread*/) const { return Operations(); }

  // Only whole trees are built, and the lasting one comes on top of the ops.
  std::uint64_t Operations() const {
    std::uint64_t nodes = Tree::NodesOf(depth_);
    for (int stage = 1; stage <= kStages; ++stage) nodes += TreesIn(stage) * Tree::NodesOf(DepthOf(stage));
    return nodes;
  }

 private:
  using Tree = BinaryTree<BareNode>;

  static constexpr int kStages = 5;

  int DepthOf(int stage) const { return depth_ * stage / kStages; }
  std::uint64_t TreesIn(int stage) const { return ops_ / kStages / Tree::NodesOf(DepthOf(stage)); }

  std::uint64_t ops_;
  int depth_;
};

}  // namespace heaphammer
