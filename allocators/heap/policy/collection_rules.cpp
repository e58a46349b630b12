#include "allocators/heap/policy/collection_rules.h"

namespace heaphammer {

Guarantee TestGuarantee(const HeapUsage& usage, std::size_t old_largest_free_bytes, std::size_t expected_bytes,
                        const SpacePlan& plan) {
  return {.free_bytes = old_largest_free_bytes,
          .young_bytes = usage.young_bytes(),
          .expected_bytes = std::min(expected_bytes, Excess(plan.forecast_bytes, usage.to.capacity_bytes)),
          .to_space_empty = usage.to.extent_bytes == 0};
}

bool MaySweep(const Collection& collection, bool follows_sweep) {
  // The young survivors are promoted by a scavenge, which needs an empty to-space and no self-forwarded object.
  if (collection.before.to.extent_bytes != 0 || collection.cause == CollectionCause::kPromotionFailure) return false;
  const bool sweeping_did_not_help = follows_sweep && collection.cause == CollectionCause::kGuaranteeRefused;
  return !sweeping_did_not_help && collection.cause != CollectionCause::kLastDitch &&
         collection.cause != CollectionCause::kIdle;
}

SweepVerdict JudgeSweep(const Collection& collection, const HeapUsage& swept, std::size_t old_largest_free_bytes,
                        const SpacePlan& plan) {
  const MarkResult& live = *collection.live;
  const std::size_t room_bytes = swept.old.free_bytes() + (plan.elastic ? swept.to.free_bytes() : 0);
  if (room_bytes < live.young_bytes) return SweepVerdict::kTooLittleRoom;

  const std::size_t beyond_old_bytes = plan.elastic ? Excess(plan.resident_limit_bytes, swept.old.extent_bytes) : 0;
  const std::size_t edens_part_bytes =
      YoungPart(Excess(plan.resident_limit_bytes, live.old_bytes), plan.pretenured_share);
  if (plan.elastic && beyond_old_bytes < edens_part_bytes / 3) return SweepVerdict::kStarvesEden;
  // The next step would clear soft references, which compacting may make needless.
  if (collection.waits_for_old() && std::max(old_largest_free_bytes, beyond_old_bytes) < collection.pending_bytes) {
    return swept.old.free_bytes() >= collection.pending_bytes ? SweepVerdict::kFragmented
                                                              : SweepVerdict::kTooLittleRoom;
  }
  return SweepVerdict::kSuffices;
}

}  // namespace heaphammer
