#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "workloads/binary_tree.h"
#include "workloads/slots.h"

namespace heaphammer {

// After Ellis, Kovac and Boehm. Beside a lasting tree and an array of doubles, builds trees of depth 4, 6 and so on, as
// many top-down as bottom-up, with the same share of the operations for each depth. The holes are as in Whippet's form.
class GcBench {
 public:
  explicit GcBench(const Job& job)
      : ops_(job.ops),
        seed_(job.seed),
        depth_(static_cast<int>(job.parameters.at("depth"))),
        doubles_(static_cast<std::uint32_t>(job.parameters.at("doubles"))),
        holes_(job.parameters.at("holes") != 0) {
    for (std::size_t index = 0; index < hole_words_.size(); ++index) {
      const double quantile = (static_cast<double>(index) + 0.5) / static_cast<double>(hole_words_.size());
      hole_words_[index] = static_cast<std::uint8_t>(std::log(quantile) / std::log(1 - kHoleEndsChance));
    }
  }

  static WorkloadInfo Info() {
    // The original's count: two trees of depth 18, both ways, at each of seven depths.
    return {"gcbench",
            "build and count one node of a tree, top-down or bottom-up, beside lasting data",
            "lifetimes from very short to long",
            2 * Tree::NodesOf(18) * 2 * 7,
            {{"depth", "depth of the lasting tree and of the deepest others", 16, kLeastDepth, 28},
             {"doubles", "length of the lasting array", 500'000, 0, 1 << 30},
             {"holes", "true puts a dead object before most nodes", 0, 0, 1}}};
  }

  template <Memory M>
  std::uint64_t Run(M& memory, int thread) const {
    SlotPicker holes(seed_ + thread + 1, hole_words_.size());
    const auto lasting = memory.Root(TopDown(memory, depth_, holes));
    const auto doubles = memory.Root(memory.template NewArray<double>(doubles_));
    for (std::uint32_t index = 0; index < doubles_ / 2; ++index) {
      memory.Set(doubles, index, 1.0 / (index + 1));
      memory.Poll();
    }
    std::uint64_t sum = 0;
    for (int depth = kLeastDepth; depth <= depth_; depth += 2) {
      for (std::uint64_t left = TreesAt(depth); left > 0; --left) {
        sum += Tree::Consume(memory, TopDown(memory, depth, holes), depth);
      }
      for (std::uint64_t left = TreesAt(depth); left > 0; --left) {
        sum += Tree::Consume(memory, BottomUp(memory, depth, holes), depth);
      }
    }
    for (std::uint32_t index = 0; index < doubles_ / 2; index += kSampleSpacing) {
      sum += memory.Get(doubles, index) == 1.0 / (index + 1) ? 0 : 1;
    }
    memory.Drop(doubles);
    return sum + Tree::Consume(memory, lasting.get(), depth_);
  }

  std::uint64_t Expected(int /*thread*/) const { return Operations(); }

  // Only whole trees are built, and the lasting one comes on top of the ops. Holes are not counted.
  std::uint64_t Operations() const {
    std::uint64_t nodes = Tree::NodesOf(depth_);
    for (int depth = kLeastDepth; depth <= depth_; depth += 2) nodes += 2 * TreesAt(depth) * Tree::NodesOf(depth);
    return nodes;
  }

 private:
  struct Node {
    static constexpr Field<Node, "left"> kLeft{};
    static constexpr Field<Node, "right"> kRight{};
    static constexpr Field<std::int32_t, "i"> kI{};
    static constexpr Field<std::int32_t, "j"> kJ{};
    static constexpr Class kClass{"GcBenchNode", kLeft, kRight, kI, kJ};
  };
  using Tree = BinaryTree<Node>;

  static constexpr int kLeastDepth = 4;
  static constexpr double kHoleEndsChance = 0.15;
  static constexpr std::uint32_t kSampleSpacing = 1000;

  std::uint64_t TreesAt(int depth) const { return ops_ / 2 / ((depth_ - kLeastDepth) / 2 + 1) / Tree::NodesOf(depth); }

  template <Memory M>
  RefIn<M, Node> NewAfterHole(M& memory, SlotPicker& holes) const {
    if (holes_) {
      holes.Next();
      memory.Drop(memory.template NewArray<std::uint64_t>(hole_words_[holes.slot()]));
    }
    return memory.template New<Node>();
  }

  template <Memory M>
  RefIn<M, Node> TopDown(M& memory, int depth, SlotPicker& holes) const {
    const auto root = memory.Root(memory.template New<Node>());
    Populate(memory, root.get(), depth, holes);
    return root.get();
  }

  template <Memory M>
  void Populate(M& memory, RefIn<M, Node> node, int depth, SlotPicker& holes) const {
    if (depth == 0) return;
    const auto parent = memory.Root(node);
    const auto left = NewAfterHole(memory, holes);
    memory.Set(parent, Node::kLeft, left);
    const auto right = NewAfterHole(memory, holes);
    memory.Set(parent, Node::kRight, right);
    Populate(memory, memory.Get(parent, Node::kLeft), depth - 1, holes);
    Populate(memory, memory.Get(parent, Node::kRight), depth - 1, holes);
  }

  template <Memory M>
  RefIn<M, Node> BottomUp(M& memory, int depth, SlotPicker& holes) const {
    if (depth == 0) return memory.template New<Node>();
    const auto left = memory.Root(BottomUp(memory, depth - 1, holes));
    const auto right = memory.Root(BottomUp(memory, depth - 1, holes));
    const auto node = NewAfterHole(memory, holes);
    memory.Set(node, Node::kLeft, left.get());
    memory.Set(node, Node::kRight, right.get());
    return node;
  }

  const std::uint64_t ops_;
  const std::uint64_t seed_;
  const int depth_;
  const std::uint32_t doubles_;
  const bool holes_;
  std::array<std::uint8_t, 256> hole_words_{};  // Quantiles of a geometric distribution.
};

}  // namespace heaphammer
