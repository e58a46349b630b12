#pragma once

#include <cstdint>

#include "allocators/heap/references.h"
#include "workloads/heap_memory.h"
#include "workloads/rendezvous.h"
#include "workloads/slots.h"

namespace heaphammer {

// Each thread replaces the nodes in its own part of one shared table, points them at anyone's, and walks a few edges.
// A node that leaves the table loses its edges, so the live set is bounded, but it keeps its twin: a cycle of two that
// only tracing reclaims. Where there are no weak references, a link is an object of the same class that holds on.
class Graph : public SlotWorkload {
 public:
  explicit Graph(const Job& job)
      : SlotWorkload(job),
        twinned_percent_(job.parameters.at("cycles")),
        weak_percent_(job.parameters.at("weak")),
        soft_percent_(job.parameters.at("soft")),
        rendezvous_(job.threads) {
    if (weak_percent_ + soft_percent_ > 100) throw std::invalid_argument("graph: weak and soft add up to over 100");
  }

  static WorkloadInfo Info() {
    return {"graph",
            "replace a node of a shared cyclic graph, move an edge, and follow four",
            "shared objects, cycles, weak and soft references",
            3'000'000,
            {{"slots", "nodes that each thread keeps in the graph", 16'384, 1, 1 << 21},
             {"cycles", "percent of nodes that die in a cycle", 10, 0, 100},
             {"weak", "percent of nodes with a weak edge", 10, 0, 100},
             {"soft", "percent of nodes with a soft edge", 5, 0, 100}},
            Needs::kAutomaticReclamation};
  }

  template <Memory M>
    requires(!M::kFrees)
  std::uint64_t Run(M& memory, int thread) const {
    return rendezvous_.Join([&] {
      const std::uint32_t nodes = slots() * rendezvous_.threads();
      const auto table =
          memory.Root(rendezvous_.Broadcast(memory, thread, [&] { return memory.template NewArray<Node>(nodes); }));
      const std::size_t first_own = std::size_t{slots()} * thread;
      SlotPicker own = PickerFor(thread);
      SlotPicker any(~own.bits(), nodes);
      std::uint64_t sum = 0;
      for (std::uint64_t i = 0, ops = Operations(); i < ops; ++i) {
        own.Next();
        const auto node = memory.Root(NewNode(memory, i));
        const auto anyone = [&] {
          any.Next();
          const auto found = memory.GetShared(table, any.slot());
          return found ? found : node.get();
        };
        Furnish(memory, node, own.bits(), anyone);
        if (const auto old = memory.Exchange(table, first_own + own.slot(), node.get())) {
          sum += memory.Get(old, Node::kValue);
          memory.Exchange(old, Node::kEdge, RefIn<M, Node>{});
          memory.Exchange(old, Node::kLink, RefIn<M, Reference>{});
        }
        // Only a node's maker moves its edge, so one that has left the table never gets another.
        if (const auto rewired = memory.GetShared(table, first_own + any.slot() % slots())) {
          memory.Exchange(rewired, Node::kEdge, anyone());
        }
        sum += Walk(memory, node.get());
      }
      return sum;
    });
  }

  std::uint64_t Expected(int thread) const {
    return SumOfReplaced(thread, [](std::uint64_t i, const SlotPicker& /*picker*/) { return i; }) +
           kHops * Operations();
  }

 private:
  struct Node {
    static constexpr Field<std::uint64_t, "value"> kValue{};
    static constexpr Field<std::uint64_t, "seal"> kSeal{};  // The value's complement.
    static constexpr Field<Node, "twin"> kTwin{};
    static constexpr Field<Node, "edge"> kEdge{};
    static constexpr Field<Reference, "link"> kLink{};
    static constexpr Class kClass{"GraphNode", kValue, kSeal, kTwin, kEdge, kLink};
  };

  static constexpr int kHops = 4;

  template <Memory M>
  static RefIn<M, Node> NewNode(M& memory, std::uint64_t value) {
    const auto node = memory.template New<Node>();
    memory.Set(node, Node::kValue, value);
    memory.Set(node, Node::kSeal, ~value);
    return node;
  }

  // Gives a node that is not yet shared its edge, and perhaps a twin and a link.
  template <Memory M, class Rooted>
  void Furnish(M& memory, const Rooted& node, std::uint64_t bits, auto anyone) const {
    const auto percentile = [&](int shift) { return (bits >> shift & 0xFFFF) * 100 >> 16; };
    memory.Set(node, Node::kEdge, anyone());
    if (percentile(12) < twinned_percent_) {
      const auto twin = NewNode(memory, 0);
      memory.Set(twin, Node::kTwin, node.get());
      memory.Set(node, Node::kTwin, twin);
    }
    if (percentile(28) >= weak_percent_ + soft_percent_) return;
    const auto target = memory.Root(anyone());
    RefIn<M, Reference> link;
    if constexpr (!HeapModel<M>) {
      link = memory.template New<Reference>();
      memory.Set(link, Reference::kReferent, reinterpret_cast<Object*>(target.get()));
    } else if (percentile(28) < weak_percent_) {
      link = memory.template New<WeakReference>(target);
    } else {
      link = memory.template New<SoftReference>(target);
    }
    memory.Set(node, Node::kLink, link);
  }

  // Counts the sound nodes on the way. A dead end leads back to the start, so the work is the same on any schedule.
  template <Memory M>
  static std::uint64_t Walk(M& memory, RefIn<M, Node> start) {
    std::uint64_t sound = 0;
    auto node = start;
    for (int hop = 0; hop < kHops; ++hop) {
      const auto link = memory.GetShared(node, Node::kLink);
      node = link ? Follow(memory, link) : memory.GetShared(node, Node::kEdge);
      if (!node) node = start;
      sound += memory.Get(node, Node::kSeal) == ~memory.Get(node, Node::kValue) ? 1 : 0;
    }
    return sound;
  }

  template <Memory M>
  static RefIn<M, Node> Follow(M& memory, RefIn<M, Reference> link) {
    if constexpr (HeapModel<M>) {
      return memory.template Cast<Node>(Referent(memory, link));
    } else {
      return reinterpret_cast<Node*>(memory.Get(link, Reference::kReferent));
    }
  }

  const std::uint64_t twinned_percent_;
  const std::uint64_t weak_percent_;
  const std::uint64_t soft_percent_;
  mutable Rendezvous rendezvous_;
};

}  // namespace heaphammer
