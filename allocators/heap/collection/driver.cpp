#include "allocators/heap/collection/driver.h"

#include <utility>

#include "allocators/heap/policy/collection_rules.h"
#include "allocators/platform/clock.h"

namespace heaphammer {

CollectionDriver::CollectionDriver(const Parts& parts)
    : parts_(parts), tenuring_(parts.options), soft_(parts.options.soft_ms_per_free_mib, NowNs()) {
  AddListener(parts.old_generation);
  parts.spaces.Open(parts.sizing.Plan(parts.spaces.usage(), {}), /*now_ns=*/0);
}

bool CollectionDriver::CollectUntil(const World::Stop& stop, std::size_t pending_bytes,
                                    const std::function<bool(CollectionKind)>& satisfied) {
  const Synchronizer::RestoredHeaders restored(parts_.synchronizer, stop);
  Request request = {stop, pending_bytes};
  const auto full = [&](CollectionCause cause) {
    CollectFull(request, cause);
    return satisfied(CollectionKind::kFull);
  };
  std::optional<CollectionCause> full_cause = CollectionCause::kAllocationFailure;
  if (!parts_.options.pretenures(pending_bytes) && !tight_) {
    full_cause = TryMinor(request, CollectionCause::kAllocationFailure);
  }
  const bool done = (!full_cause && satisfied(CollectionKind::kMinor)) ||
                    full(full_cause.value_or(CollectionCause::kAllocationFailure)) || full(CollectionCause::kLastDitch);
  if (!done) {
    for (HeapListener* const listener : listeners_) listener->OnOutOfMemory(parts_.inspector.ViewOf(stop));
  }
  AnnouncePause(stop);
  return done;
}

void CollectionDriver::CollectOnRequest(const World::Stop& stop, CollectionKind kind) {
  if (kind == CollectionKind::kFull && parts_.options.disable_explicit_collection) return;
  const Synchronizer::RestoredHeaders restored(parts_.synchronizer, stop);
  Request request = {stop};
  const std::optional full_cause =
      kind == CollectionKind::kFull ? CollectionCause::kExplicit : TryMinor(request, CollectionCause::kExplicit);
  if (full_cause) CollectFull(request, *full_cause);
  AnnouncePause(stop);
}

void CollectionDriver::CollectIdle(const World::Stop& stop) {
  const Synchronizer::RestoredHeaders restored(parts_.synchronizer, stop);
  Request request = {.stop = stop, .free_pages = Spaces::FreePages::kGiveBack};
  CollectFull(request, CollectionCause::kIdle);
  AnnouncePause(stop);
}

Guarantee CollectionDriver::CurrentGuarantee() const {
  const Spaces& spaces = parts_.spaces;
  return TestGuarantee(spaces.usage(), spaces.old_largest_free_bytes(), tenuring_.expected_promotion_bytes(),
                       spaces.plan());
}

std::optional<CollectionCause> CollectionDriver::TryMinor(Request& request, CollectionCause cause) {
  Spaces& spaces = parts_.spaces;
  // As in HotSpot, only collections caused by allocation count towards the average of past promotions.
  const bool for_allocation = cause == CollectionCause::kAllocationFailure;
  spaces.Measure(request.stop);
  if (spaces.plan().full_next) return for_allocation ? CollectionCause::kOldGrowth : cause;
  if (!request.guarantee.emplace(CurrentGuarantee()).holds()) {
    if (for_allocation) tenuring_.SampleRefusal();
    return CollectionCause::kGuaranteeRefused;
  }

  Collection collection = Begin(request, CollectionKind::kMinor, cause);
  const ScavengeResult& result = collection.scavenge.emplace(
      spaces.Scavenge(parts_.inspector.RootsOf(request.stop), {soft_.expiry_ms()}, collection.threshold_used));
  if (for_allocation) tenuring_.SamplePromotion(result.promoted_bytes());
  tight_ = false;
  Measure(collection);
  parts_.sizing.Observe(collection);
  if (!result.promotion_failed()) {
    Reopen(request);
    tenuring_.AdjustThreshold(result.ages, spaces.plan().nominal_survivor_bytes);
    tenuring_.Postpone(spaces.plan().tenuring_delay);
  }
  Announce(collection);
  return result.promotion_failed() ? std::optional(CollectionCause::kPromotionFailure) : std::nullopt;
}

void CollectionDriver::CollectFull(Request& request, CollectionCause cause) {
  Spaces& spaces = parts_.spaces;
  spaces.Measure(request.stop);
  for (HeapListener* const listener : listeners_) listener->BeforeFullCollection(parts_.inspector.ViewOf(request.stop));
  Collection collection = Begin(request, CollectionKind::kFull, cause);
  const RootSet roots = parts_.inspector.RootsOf(request.stop);
  const TraceOrders orders = {cause == CollectionCause::kLastDitch ? INT64_MAX : soft_.expiry_ms()};
  collection.live = spaces.Mark(roots, orders);
  collection.kept_young = parts_.sizing.KeepsYoung(collection);
  parts_.old_generation.Reclaim(spaces, roots, orders, collection);
  collection.unloaded_classes = parts_.registry.UnloadDead();
  if (parts_.options.jdk == 8) parts_.synchronizer.DeflateWhenRestored();

  Measure(collection);
  parts_.sizing.Observe(collection);
  Reopen(request);
  tight_ = !collection.kept_young && collection.after.eden.extent_bytes != 0 && !CurrentGuarantee().holds();
  Announce(collection);
}

Collection CollectionDriver::Begin(Request& request, CollectionKind kind, CollectionCause cause) {
  for (HeapListener* const listener : listeners_) listener->BeforeCollection();
  const std::uint64_t start_ns = NowNs();
  parts_.spaces.Close(request.stop);
  // A failed promotion leaves forwarded and self-forwarded objects, which the verifier would take for corruption.
  if (parts_.options.verify_before_collection && cause != CollectionCause::kPromotionFailure) {
    parts_.inspector.VerifyOrDie(request.stop, "before");
  }
  return {.kind = kind,
          .cause = cause,
          .start_ns = start_ns,
          .pending_bytes = request.pending_bytes,
          .pretenured = parts_.options.pretenures(request.pending_bytes),
          .tight = tight_,
          .before = parts_.spaces.usage(),
          .guarantee = std::exchange(request.guarantee, std::nullopt),
          .threshold_used = tenuring_.tenuring().threshold};
}

void CollectionDriver::Measure(Collection& collection) const {
  collection.after = parts_.spaces.usage();
  collection.duration_ns = NowNs() - collection.start_ns;
}

void CollectionDriver::Reopen(const Request& request) {
  if (parts_.options.verify_after_collection) parts_.inspector.VerifyOrDie(request.stop, "after");
  const Prefaulter::Faults faults = parts_.spaces.prefaulter().TakeFaults();
  parts_.sizing.ObservePageFaults(faults.bytes, faults.duration_ns);
  const Demand demand = {request.stop.threads().size(), request.pending_bytes,
                         parts_.options.pretenures(request.pending_bytes)};
  parts_.spaces.Open(parts_.sizing.Plan(parts_.spaces.usage(), demand), request.stop.reached_ns(), request.free_pages);
}

void CollectionDriver::Announce(Collection& collection) {
  Measure(collection);
  collection.tenuring = tenuring_.tenuring();
  soft_.Tick(collection.start_ns + collection.duration_ns,
             Excess(UsableHeapBytes(parts_.options), collection.after.used_bytes()));
  for (HeapListener* const listener : listeners_) listener->OnCollection(collection);
}

void CollectionDriver::AnnouncePause(const World::Stop& stop) {
  const Pause pause = {stop.requested_ns(), stop.reached_ns() - stop.requested_ns(), NowNs() - stop.requested_ns(),
                       stop.TakeLongestThrottleNs()};
  for (HeapListener* const listener : listeners_) listener->OnPause(pause);
}

}  // namespace heaphammer
