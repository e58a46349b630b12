#include "harness/stress/planted_fault.h"

#include <semaphore>

#include "allocators/collectors/collectors_decorator.h"
#include "allocators/collectors/collectors_for.h"
#include "allocators/heap/heap_view.h"

namespace heaphammer {
namespace {

// Before each collection, undoes all that the write barrier has recorded since the last.
class DroppedBarrier final : public HeapListener {
 public:
  explicit DroppedBarrier(Generations& generations) : generations_(generations) {}

  void OnCollection(const Collection& /*collection*/) override {
    dirtied_by_collector_ = TakeDirtyCards();
    DirtyAgain();
  }

  void BeforeCollection() override {
    TakeDirtyCards();
    DirtyAgain();
  }

 private:
  std::vector<std::size_t> TakeDirtyCards() {
    std::vector<std::size_t> offsets;
    CardTable& cards = generations_.cards();
    for (const std::size_t group : cards.DirtyGroups(generations_.base().OffsetOf(generations_.old().extent().end))) {
      cards.TakeGroup(group, [&](std::size_t begin, std::size_t end) {
        for (; begin < end; begin += kCardBytes) offsets.push_back(begin);
      });
    }
    return offsets;
  }

  void DirtyAgain() {
    const CardTable::Marker marker = generations_.cards().marker();
    for (const std::size_t offset : dirtied_by_collector_) marker.Dirty(generations_.base().base() + offset);
  }

  Generations& generations_;
  std::vector<std::size_t> dirtied_by_collector_;
};

// The collectors never see the first thread's oldest Local.
class MissedRoot final : public CollectorsDecorator {
 public:
  using CollectorsDecorator::CollectorsDecorator;

  ScavengeResult Scavenge(const RootSet& roots, const ScavengeOrders& orders) override {
    return CollectorsDecorator::Scavenge(WithoutOne(roots), orders);
  }
  MarkResult Mark(const RootSet& roots, const TraceOrders& orders) override {
    return CollectorsDecorator::Mark(WithoutOne(roots), orders);
  }
  std::size_t Compact(const RootSet& roots, const CompactionOrders& orders) override {
    return CollectorsDecorator::Compact(WithoutOne(roots), orders);
  }

 private:
  static RootSet WithoutOne(RootSet roots) {
    if (!roots.stacks.empty() && !roots.stacks.front().empty()) roots.stacks.front() = roots.stacks.front().subspan(1);
    return roots;
  }
};

// The first full collection waits for a signal that never comes.
class LostWakeup final : public CollectorsDecorator {
 public:
  using CollectorsDecorator::CollectorsDecorator;

  MarkResult Mark(const RootSet& roots, const TraceOrders& orders) override {
    std::binary_semaphore(0).acquire();
    return CollectorsDecorator::Mark(roots, orders);
  }
};

// With this in place of a block's lock, two threads of a scavenge can each copy the same object.
struct NoBlockLock {
  explicit NoBlockLock(BlockLocks& /*locks*/) {}
  bool Covers(WordIndex /*object*/) const { return true; }
  void Prefetch(WordIndex /*object*/) const {}
  void MoveTo(WordIndex /*object*/) {}
  void Release() {}
};

HeapOptions WithFault(HeapOptions options, PlantedFault fault) {
  if (fault == PlantedFault::kLostRoom && options.adaptive()) options.heap_bytes = 2 * kMiB;
  options.stress.replace_collectors = [fault](std::unique_ptr<Collectors> sound,
                                              const CollectorSetup& setup) -> std::unique_ptr<Collectors> {
    if (fault == PlantedFault::kMissedRoot) return std::make_unique<MissedRoot>(std::move(sound));
    if (fault == PlantedFault::kLostWakeup) return std::make_unique<LostWakeup>(std::move(sound));
    // The general model reads every layout, the default one included.
    if (fault == PlantedFault::kRacyForwarding)
      return std::make_unique<CollectorsFor<GeneralModel, NoBlockLock>>(setup);
    return sound;
  };
  return options;
}

}  // namespace

HeapWithFault::HeapWithFault(HeapOptions options, PlantedFault fault) : heap_(WithFault(std::move(options), fault)) {
  if (fault != PlantedFault::kDroppedBarrier) return;
  heap_.Inspect([&](const HeapView& view) { listener_ = std::make_unique<DroppedBarrier>(view.generations()); });
  heap_.AddListener(*listener_);
}

}  // namespace heaphammer
