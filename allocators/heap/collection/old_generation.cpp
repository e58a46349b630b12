#include "allocators/heap/collection/old_generation.h"

#include "allocators/heap/policy/collection_rules.h"

namespace heaphammer {
namespace {

class CompactedOld final : public OldGeneration {
 public:
  PoolFactory free_list() const override { return nullptr; }

  void Reclaim(Spaces& spaces, const RootSet& roots, const TraceOrders& /*orders*/, Collection& collection) override {
    collection.given_back_bytes = spaces.Compact(roots, *collection.live, collection.kept_young);
    collection.compacted = true;
  }
};

// Sweeps old and promotes the young survivors into its holes. It compacts only as the last resort.
class SweptOld final : public OldGeneration {
 public:
  explicit SweptOld(PoolFactory make_free_list) : make_free_list_(make_free_list) {}

  PoolFactory free_list() const override { return make_free_list_; }

  void Reclaim(Spaces& spaces, const RootSet& roots, const TraceOrders& orders, Collection& collection) override {
    if (MaySweep(collection, follows_sweep_)) {
      spaces.Sweep();
      const SweepVerdict verdict =
          JudgeSweep(collection, spaces.usage(), spaces.old_largest_free_bytes(), spaces.plan());
      collection.fragmented = verdict == SweepVerdict::kFragmented;
      if (verdict == SweepVerdict::kSuffices) {
        collection.scavenge = spaces.Scavenge(roots, orders, collection.kept_young ? MarkWord::kMaxAge : 0);
        if (!collection.scavenge->promotion_failed()) return;
      }
    }
    // A scavenge has moved objects, so the marks are stale.
    if (collection.scavenge) collection.kept_young = false;
    collection.given_back_bytes = spaces.Compact(
        roots, collection.scavenge ? spaces.Mark(roots, orders) : *collection.live, collection.kept_young);
    collection.compacted = true;
  }

  void OnCollection(const Collection& collection) override {
    follows_sweep_ = collection.cause == CollectionCause::kGuaranteeRefused && !collection.compacted;
  }

 private:
  const PoolFactory make_free_list_;
  bool follows_sweep_ = false;
};

}  // namespace

std::unique_ptr<OldGeneration> OldGeneration::Make(const HeapOptions& options) {
  const PoolFactory own = FindBackend(options.backend)->make_swept_pool;
  const OldForm implied = own != nullptr || options.collectors.mark_sweep ? OldForm::kSwept : OldForm::kCompacted;
  if (options.old_form.value_or(implied) == OldForm::kCompacted) return std::make_unique<CompactedOld>();
  return std::make_unique<SweptOld>(own != nullptr ? own : FindBackend("lab-freelist")->make_swept_pool);
}

}  // namespace heaphammer
