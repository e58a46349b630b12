#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

#include "allocators/platform/threads.h"
#include "workloads/binary_tree.h"
#include "workloads/workload.h"

namespace heaphammer {

// All threads together build one tree and then fold it, again and again. Above the grain each subtree is a oneTBB task,
// so whichever thread steals it makes or drops its nodes.
class ForkJoin {
 public:
  explicit ForkJoin(const Job& job)
      : depth_(static_cast<int>(job.parameters.at("depth"))),
        grain_(static_cast<int>(job.parameters.at("grain"))),
        trees_each_(std::max<std::uint64_t>(job.ops / Tree::NodesOf(depth_), 1)),
        threads_(job.threads),
        pool_(job.threads) {}

  static WorkloadInfo Info() {
    return {
        "forkjoin",
        "build and fold one node of a tree that work-stealing tasks share",
        "objects that cross threads unpredictably",
        50'000'000,
        {{"depth", "depth of the tree", 20, 0, 28}, {"grain", "depth of the subtrees that one task does", 10, 0, 28}}};
  }

  template <Memory M>
  std::uint64_t Run(M& memory, int thread) const {
    of_this_thread<M> = &memory;
    std::uint64_t sum = 0;
    const auto lead = [&] {
      for (std::uint64_t left = trees_each_ * threads_; left > 0; --left) {
        sum += Fold(memory, Build(memory, depth_), depth_);
      }
    };
    memory.Block([&] { thread == 0 ? pool_.Lead([&] { memory.Resume(lead); }) : pool_.Help(thread); });
    return sum;
  }

  std::uint64_t Expected(int /*thread*/) const { return Operations(); }

  // Only whole trees are built, and at least one for each thread.
  std::uint64_t Operations() const { return trees_each_ * Tree::NodesOf(depth_); }

 private:
  using Tree = BinaryTree<BareNode>;

  // A task cannot know what thread it will run on.
  template <Memory M>
  static inline thread_local M* of_this_thread = nullptr;

  // Runs task(its thread's memory, side) for sides 0 and 1, and waits for both.
  template <Memory M>
  static void Fork(M& memory, auto task) {
    const auto run = [&](int side) {
      M& own = *of_this_thread<M>;
      own.Resume([&] { task(own, side); });
    };
    memory.Block([&] { ForkJoinPool::Fork(std::ref(run)); });
  }

  template <Memory M>
  static void SetChild(M& memory, RefIn<M, BareNode> parent, int side, RefIn<M, BareNode> child) {
    side == 0 ? memory.Set(parent, BareNode::kLeft, child) : memory.Set(parent, BareNode::kRight, child);
  }

  template <Memory M>
  RefIn<M, BareNode> Build(M& memory, int depth) const {
    if (depth <= grain_) return Tree::Build(memory, depth);
    const auto parent = memory.Share(memory.template New<BareNode>());
    Fork(memory, [&](M& own, int side) {
      const auto child = Build(own, depth - 1);
      SetChild(own, own.Get(parent), side, child);
    });
    return memory.Get(parent);
  }

  template <Memory M>
  std::uint64_t Fold(M& memory, RefIn<M, BareNode> node, int depth) const {
    if (depth <= grain_) return Tree::Consume(memory, node, depth);
    const auto parent = memory.Share(node);
    std::array<std::uint64_t, 2> counts{};
    Fork(memory, [&](M& own, int side) {
      const auto above = own.Get(parent);
      const auto child = side == 0 ? own.Get(above, BareNode::kLeft) : own.Get(above, BareNode::kRight);
      SetChild(own, above, side, {});  // So the subtree dies with its task, in every regime.
      counts[side] = Fold(own, child, depth - 1);
    });
    memory.Drop(memory.Get(parent));
    return 1 + counts[0] + counts[1];
  }

  const int depth_;
  const int grain_;
  const std::uint64_t trees_each_;
  const int threads_;
  mutable ForkJoinPool pool_;
};

}  // namespace heaphammer
