#pragma once

#include <deque>

#include "allocators/collectors/card_scanner.h"
#include "allocators/collectors/collectors.h"
#include "allocators/collectors/compactor.h"
#include "allocators/collectors/mark_worker.h"
#include "allocators/collectors/scavenge_worker.h"
#include "allocators/collectors/sweeper.h"

namespace heaphammer {

// The collectors for one object model. ForwardingLock settles which thread of a scavenge copies an object.
template <class Model, class ForwardingLock = BlockLocks::Holder>
class CollectorsFor final : public Collectors {
 public:
  explicit CollectorsFor(const CollectorSetup& setup)
      : model_(setup.generations.base(), setup.classes, setup.generations.handles()),
        generations_(setup.generations),
        gang_(setup.gang),
        always_share_(setup.always_share),
        live_(generations_.reserved_bytes()),
        ranks_((generations_.reserved_bytes() / kWordBytes / WordBitmap::kCellWords + 1) * sizeof(std::uint32_t),
               Pages::kSmall) {
    for (int worker = 0; worker < gang_.workers(); ++worker) {
      card_scanners_.emplace_back(model_, generations_);
      scavengers_.emplace_back(model_, generations_, block_locks_);
      markers_.emplace_back(model_, setup.classes, live_, block_locks_);
    }
  }

  ScavengeResult Scavenge(const RootSet& roots, const ScavengeOrders& orders) override {
    GatherCards();
    CopyReachable(roots, orders);
    ScavengeResult result;
    for (Scavenger& worker : scavengers_) result += worker.Finish();
    const auto relocate = [this](WordIndex instance) -> WordIndex {
      if (instance < generations_.young_start()) return instance;
      const MarkWord mark(Model::MarkOf(model_.AddressOf(instance)).load(std::memory_order_relaxed));
      if (mark.forwarded()) return mark.forwardee();
      return mark.self_forwarded() ? instance : 0;
    };
    result.cleared = SettleWeak(scavengers_, {&roots.weak}, HandlePool::Scope::kYoung, relocate);
    for (CardScanner<Model>& scanner : card_scanners_) result.dirty_cards += scanner.Finish();
    for (const Roots* const kind : {&roots.stacks, &roots.strong, &roots.weak, &roots.classes}) {
      for (const std::span<WordIndex> span : *kind) result.roots += span.size();
    }
    if (!result.promotion_failed()) {
      for (Space* const space : {&generations_.eden(), &generations_.from()}) {
        Poison(space->extent());
        space->SetExtent(0);
      }
      generations_.SwapSurvivors();
    }
    return result;
  }

  MarkResult Mark(const RootSet& roots, const TraceOrders& orders) override {
    for (std::size_t index = 0; index < Generations::kSpaces; ++index) {
      live_.Clear(model_.WordOf(marked_[index].begin), model_.WordOf(marked_[index].end));
      marked_[index] = generations_.spaces()[index].extent();
    }
    MarkResult result = {.workers = MarkReachable(roots, orders)};
    result.cleared = SettleWeak(markers_, {&roots.weak, &roots.classes}, HandlePool::Scope::kAll,
                                [this](WordIndex instance) { return live_.bits().Test(instance) ? instance : 0; });
    // A queue may now point to a cleared reference, which marking did not see.
    if (result.cleared != ClearedReferences{}) compacted_end_ = 0;
    for (std::size_t index = 0; index < Generations::kSpaces; ++index) {
      const std::size_t words =
          live_.bits().CountCells(model_.WordOf(marked_[index].begin), model_.WordOf(marked_[index].end));
      (index == 0 ? result.old_bytes : result.young_bytes) += words * kWordBytes;
    }
    return result;
  }

  std::size_t Sweep() override {
    compacted_end_ = 0;
    return SweepOld(generations_, live_);
  }

  std::size_t Compact(const RootSet& roots, const CompactionOrders& orders) override {
    const std::size_t given_back_bytes =
        Compactor<Model>(model_, generations_, live_, ranks_.As<std::uint32_t>(), compacted_end_, orders.most_old_bytes)
            .Run(roots, gang_, orders.resident_limit_bytes, always_share_ ? 1 : kRegionsWorthSharing);
    // With handles, marking sees handle numbers and not addresses, so the live map cannot tell which regions to skip.
    compacted_end_ = model_.has_handles() ? 0 : model_.WordOf(generations_.old().extent().end);
    if (generations_.from().extent().empty()) generations_.SwapSurvivors();
    return given_back_bytes;
  }

  void GiveBackTables() override {
    live_.GiveBack();
    GiveBack(ranks_.range());
  }

 private:
  using Scavenger = ScavengeWorker<Model, ForwardingLock>;

  // Below these amounts, waking another thread takes longer than the work.
  static constexpr int kSoloOffers = 32;
  static constexpr std::size_t kGroupsWorthSharing = 32;
  static constexpr std::size_t kRegionsWorthSharing = 8;

  // Leaves every slot under a dirty card on the leader's stack.
  void GatherCards() {
    const std::vector groups = generations_.cards().DirtyGroups(model_.OffsetOf(generations_.old().extent().end));
    gang_.ForEach(groups.size(), always_share_ ? 1 : kGroupsWorthSharing, [&](int worker, std::size_t index) {
      card_scanners_[worker].Gather(groups[index], scavengers_[worker].stack());
    });
    for (std::size_t worker = 1; worker < scavengers_.size(); ++worker) {
      for (WorkStack& stack = scavengers_[worker].stack(); !stack.empty();) scavengers_[0].stack().Push(stack.Pop());
    }
  }

  void CopyReachable(const RootSet& roots, const ScavengeOrders& orders) {
    WorkExchange exchange(gang_, always_share_ ? 0 : kSoloOffers, [&](int worker) {
      if (!exchange.Join()) return;
      scavengers_[worker].Begin(exchange, orders);
      scavengers_[worker].WorkToTheEnd();
    });
    for (Scavenger& worker : scavengers_) worker.SizeBuffers(gang_.workers(), /*inject_delays=*/always_share_);
    scavengers_[0].Begin(exchange, orders);
    for (const Roots* const kind : roots.scavenged()) {
      for (const std::span<WordIndex> span : *kind) {
        scavengers_[0].EvacuateRoots(span);
        if (kind == &roots.stacks && kind->size() > 1 && !span.empty()) scavengers_[0].SeparateThreads();
      }
    }
    scavengers_[0].WorkToTheEnd();
  }

  // Returns how many workers took part.
  int MarkReachable(const RootSet& roots, const TraceOrders& orders) {
    std::atomic<int> workers = 1;
    WorkExchange exchange(gang_, always_share_ ? 0 : kSoloOffers, [&](int worker) {
      ++workers;
      if (!exchange.Join()) return;
      markers_[worker].Begin(exchange, orders);
      markers_[worker].WorkToTheEnd();
    });
    markers_[0].Begin(exchange, orders);
    for (const Roots* const kind : {&roots.stacks, &roots.strong}) {
      for (const std::span<WordIndex> span : *kind) {
        for (const WordIndex root : span) markers_[0].Push(root);
      }
    }
    markers_[0].WorkToTheEnd();
    return workers;
  }

  // After a trace, updates all that does not keep its object alive. `relocate` maps an instance to its new one, or 0.
  template <class Workers, class Relocate>
  ClearedReferences SettleWeak(Workers& workers, std::initializer_list<const Roots*> weak, HandlePool::Scope scope,
                               Relocate relocate) {
    if (model_.has_handles()) generations_.handles()->Update(scope, generations_.young_start(), relocate);
    const auto survivor = [&](WordIndex reference) -> WordIndex {
      if (model_.has_handles()) return model_.Instance(reference) != 0 ? reference : 0;
      return relocate(reference);
    };
    for (const Roots* const kind : weak) {
      for (const std::span<WordIndex> span : *kind) std::ranges::transform(span, span.begin(), survivor);
    }
    ClearedReferences cleared{};
    for (auto& worker : workers) worker.references().Process(survivor, generations_, cleared);
    return cleared;
  }

  const Model model_;
  Generations& generations_;
  Gang& gang_;
  const bool always_share_;
  LiveMap live_;
  Reservation ranks_;
  std::size_t compacted_end_ = 0;  // Old is unmoved since the last compaction up to this word.
  // By space: what the latest marking covered.
  std::array<Range, Generations::kSpaces> marked_ = [this] {
    std::array<Range, Generations::kSpaces> nothing;
    nothing.fill({model_.base(), model_.base()});
    return nothing;
  }();
  std::deque<CardScanner<Model>> card_scanners_;
  BlockLocks block_locks_;
  std::deque<Scavenger> scavengers_;
  std::deque<MarkWorker<Model>> markers_;
};

}  // namespace heaphammer
