#include "allocators/heap/diagnostics/full_collection_watch.h"

#include <algorithm>
#include <cinttypes>

#include "allocators/heap/diagnostics/printed.h"
#include "allocators/heap/heap_view.h"

namespace heaphammer {
namespace {

constexpr std::uint64_t kFewestFrequentFulls = 3;
constexpr std::uint64_t kCollectionsPerFrequentFull = 10;
constexpr std::size_t kLeakGrowthDivisor = 20;  // Growth under this fraction of the heap is not called a leak.

std::size_t CapacityOf(const HeapUsage& usage) {
  return usage.eden.capacity_bytes + usage.from.capacity_bytes + usage.to.capacity_bytes + usage.old.capacity_bytes;
}

std::string Rounded(std::uint64_t bytes) {
  if (bytes < kKiB) return std::to_string(bytes) + " B";
  const auto amount = static_cast<double>(bytes);
  return bytes < kMiB ? Printed("%.1f KiB", amount / kKiB) : Printed("%.1f MiB", amount / kMiB);
}

}  // namespace

std::string_view NameOf(FullCollectionReason reason) {
  constexpr std::array kNames = {"explicit calls",
                                 "fragmentation",
                                 "large objects",
                                 "promotion pressure",
                                 "adaptive sizing's choice",
                                 "a live set that keeps growing"};
  return kNames[static_cast<std::size_t>(reason)];
}

void FullCollectionWatch::BeforeFullCollection(const HeapView& view) {
  if (!options_) options_ = view.options();
}

void FullCollectionWatch::OnCollection(const Collection& collection) {
  // Between collections, old grows only by allocation in it. When the heap is tight those are ordinary objects that
  // found Eden full, so they count as promoted and not as large.
  const std::size_t allocated_bytes = Excess(collection.before.old.used_bytes, usage_.old.used_bytes);
  (collection.tight ? tally_.recent.promoted : tally_.recent.direct) += allocated_bytes;
  if (collection.kind == CollectionKind::kMinor) {
    ++tally_.minors;
    tally_.recent.promoted += collection.scavenge->promoted_bytes();
    tally_.overflowed_bytes += collection.scavenge->overflowed_bytes;
    if (collection.threshold_used == collection.tenuring.max_threshold) {
      tally_.aged_out_bytes += collection.scavenge->tenured_bytes;
    }
  } else if (collection.cause == CollectionCause::kIdle) {
    tally_.recent = {};  // The program did nothing to cause it, so it is not counted. But old starts afresh.
  } else if (collection.cause != CollectionCause::kLastDitch) {
    CountFull(collection);
  } else if (Blame(collection) == FullCollectionReason::kFragmentation) {
    // The sweep before it freed enough, but in pieces.
    --tally_.blamed[static_cast<std::size_t>(tally_.latest_reason)];
    Charge(FullCollectionReason::kFragmentation, collection);
  }
  usage_ = collection.after;
  self_forwarded_bytes_ = collection.scavenge ? collection.scavenge->self_forwarded_bytes : 0;
}

void FullCollectionWatch::OnOutOfMemory(const HeapView& /*view*/) { tally_.out_of_memory = true; }

void FullCollectionWatch::CountFull(const Collection& collection) {
  if (!collection.kept_young) tally_.recent.promoted += collection.live->young_bytes;
  tally_.total.direct += tally_.recent.direct;
  tally_.total.promoted += tally_.recent.promoted;
  Charge(Blame(collection), collection);
  tally_.recent = {};

  tally_.pending_bytes = collection.pending_bytes;
  if (collection.waits_for_old()) {
    tally_.largest_direct_bytes = std::max(tally_.largest_direct_bytes, collection.pending_bytes);
  }
  tally_.live_bytes = collection.live->old_bytes + collection.live->young_bytes;
  if (tally_.fulls++ == 0) tally_.first_live_bytes = tally_.live_bytes;
  if (tally_.live_bytes > tally_.peak_live_bytes) ++tally_.record_highs;
  tally_.peak_live_bytes = std::max(tally_.peak_live_bytes, tally_.live_bytes);
}

void FullCollectionWatch::Charge(FullCollectionReason reason, const Collection& collection) {
  tally_.latest_reason = reason;
  ++tally_.blamed[static_cast<std::size_t>(reason)];
  if (reason == FullCollectionReason::kFragmentation) {
    const std::size_t used_bytes =
        collection.fragmented ? collection.live->old_bytes : collection.before.old.used_bytes;
    tally_.free_in_pieces_bytes = Excess(collection.before.old.capacity_bytes, used_bytes);
  }
}

FullCollectionReason FullCollectionWatch::Blame(const Collection& collection) const {
  if (collection.cause == CollectionCause::kExplicit) return FullCollectionReason::kExplicitCalls;
  if (collection.fragmented) return FullCollectionReason::kFragmentation;
  if (collection.cause == CollectionCause::kOldGrowth) return FullCollectionReason::kCheaperThanMinor;

  const std::size_t waiting_bytes = collection.waits_for_old() ? collection.pending_bytes : 0;
  std::size_t needed_bytes = waiting_bytes;
  if (collection.cause == CollectionCause::kPromotionFailure) needed_bytes += self_forwarded_bytes_;
  if (collection.cause == CollectionCause::kGuaranteeRefused) {
    needed_bytes += std::min(collection.guarantee->young_bytes, collection.guarantee->expected_bytes);
  }
  const HeapUsage& usage = collection.before;
  const bool room_in_all = usage.old.used_bytes + needed_bytes <= usage.old.capacity_bytes;
  if (needed_bytes > 0 && room_in_all && usage.old_hole_bytes > 0) return FullCollectionReason::kFragmentation;

  return tally_.recent.direct + waiting_bytes > tally_.recent.promoted ? FullCollectionReason::kLargeObjects
                                                                       : FullCollectionReason::kPromotionPressure;
}

bool FullCollectionWatch::LiveSetGrows() const {
  if (tally_.out_of_memory) return tally_.live_bytes > tally_.pending_bytes;
  return 4 * tally_.record_highs > 3 * tally_.fulls &&
         tally_.live_bytes >= tally_.first_live_bytes + CapacityOf(usage_) / kLeakGrowthDivisor;
}

std::optional<FullCollectionDiagnosis> FullCollectionWatch::Diagnose() const {
  const std::uint64_t collections = tally_.minors + tally_.fulls;
  const bool often = tally_.fulls >= kFewestFrequentFulls && tally_.fulls * kCollectionsPerFrequentFull >= collections;
  if (!often && !tally_.out_of_memory) return std::nullopt;

  auto reason = static_cast<FullCollectionReason>(std::ranges::max_element(tally_.blamed) - tally_.blamed.begin());
  if (tally_.out_of_memory) reason = FullCollectionReason::kLargeObjects;
  if (reason != FullCollectionReason::kExplicitCalls && LiveSetGrows()) reason = FullCollectionReason::kGrowingLiveSet;
  const std::string finding = Printed("%" PRIu64 " of %" PRIu64 " collections were full%s, because of ", tally_.fulls,
                                      collections, tally_.out_of_memory ? " and memory ran out" : "") +
                              std::string(NameOf(reason)) + ": " + Evidence(reason);
  const std::string advice = FlagAdvice(reason);
  return {{reason, finding, advice.empty() ? finding : finding + "; " + advice}};
}

std::string FullCollectionWatch::Evidence(FullCollectionReason reason) const {
  using enum FullCollectionReason;
  const std::string live = Rounded(tally_.live_bytes);
  const std::string look_for_leak = "; look for a leak in a class histogram or a heap dump";
  if (tally_.out_of_memory) {
    return live + " was alive when " + Rounded(tally_.pending_bytes) + " more was asked for" +
           (reason == kGrowingLiveSet ? look_for_leak : "; make the object smaller");
  }
  if (reason == kGrowingLiveSet) {
    return "it went from " + Rounded(tally_.first_live_bytes) + " at the first to " + live + " at the last" +
           look_for_leak;
  }
  const std::string blamed = std::to_string(tally_.blamed[static_cast<std::size_t>(reason)]);
  if (reason == kExplicitCalls) return blamed + " were asked for; remove the calls";
  if (reason == kFragmentation) {
    return blamed + " came while old had enough room, but in pieces (" + Rounded(tally_.free_in_pieces_bytes) +
           " at the last)";
  }
  if (reason == kCheaperThanMinor) {
    return blamed + " were forecast to cost less than a minor one, and " + live + " of " + Rounded(CapacityOf(usage_)) +
           " was alive at the last";
  }
  if (reason == kLargeObjects) {
    return Rounded(tally_.total.direct) + " was allocated straight in old, and " + Rounded(tally_.total.promoted) +
           " promoted; reuse such objects";
  }
  return Rounded(tally_.total.promoted) + " outlived the young generation, " + Rounded(tally_.overflowed_bytes) +
         " of it for want of survivor space, and " + live + " was alive at the last";
}

std::string FullCollectionWatch::FlagAdvice(FullCollectionReason reason) const {
  using enum FullCollectionReason;
  const auto alternative = [](const std::string& advice) { return advice.empty() ? "" : "or " + advice; };
  if (tally_.out_of_memory) return alternative(AdviceOnHeapSize());
  if (reason == kGrowingLiveSet) return "";
  if (reason == kExplicitCalls) return "or use -XX:+DisableExplicitGC";
  if (reason == kLargeObjects) return alternative(AdviceOnLargeObjects());
  if (reason == kPromotionPressure) return AdviceOnPromotion();
  if (reason == kCheaperThanMinor) return AdviceOnHeapSize();
  const bool backend_sweeps = FindBackend(options_->backend)->make_swept_pool != nullptr;
  return options_->collectors.mark_sweep && !backend_sweeps ? "drop -XX:+UseConcMarkSweepGC, so that old is compacted"
                                                            : "use a backend that compacts old, such as tlab";
}

// A higher limit changes nothing for an adaptive heap that has chosen to stay well below the present one.
std::string FullCollectionWatch::AdviceOnHeapSize() const {
  const std::size_t size_bytes = CapacityOf(usage_) + usage_.handles.touched * HandlePool::kBytesPerHandle;
  const bool at_limit = tally_.out_of_memory || 10 * size_bytes >= 9 * UsableHeapBytes(*options_);
  return at_limit && options_->heap_bytes < HeapOptions::kMaxHeapBytes ? "raise -Xmx" : "";
}

// An object can die in Eden only if Eden has room for it twice: the last one is often still alive when the next is
// made.
std::string FullCollectionWatch::AdviceOnLargeObjects() const {
  const std::size_t wanted_bytes = 2 * tally_.largest_direct_bytes;
  const bool pretenured = options_->effective_pretenure_bytes() != SIZE_MAX &&
                          (wanted_bytes == 0 || options_->pretenures(tally_.largest_direct_bytes));
  if (pretenured && (options_->adaptive() || wanted_bytes <= usage_.eden.capacity_bytes)) {
    return "let them into Eden with -XX:PretenureSizeThreshold=0";
  }
  return AdviceOnHeapSize();
}

// Objects stay out of old only if a survivor space can hold all that is alive without lowering the threshold. Short of
// that, larger survivor spaces only shrink Eden or old, and bring more full collections.
std::string FullCollectionWatch::AdviceOnPromotion() const {
  constexpr std::size_t kLeastYoungPerSurvivor = 3;  // At SurvivorRatio=1.
  if (options_->max_tenuring_threshold < MarkWord::kMaxAge && 2 * tally_.aged_out_bytes > tally_.total.promoted) {
    return "give objects longer to die with a higher -XX:MaxTenuringThreshold";
  }
  if (options_->adaptive() || options_->target_survivor_percent == 0) return AdviceOnHeapSize();
  const SpaceSizes sizes = FixedSizes(*options_);
  const std::size_t survivor_bytes =
      AlignUp(tally_.peak_live_bytes * 100 / options_->target_survivor_percent + 1, Generations::kSpaceGranuleBytes);
  const std::size_t young_per_survivor = (sizes.eden_bytes + 2 * sizes.survivor_bytes) / survivor_bytes;
  if (survivor_bytes <= sizes.survivor_bytes || young_per_survivor < kLeastYoungPerSurvivor) return AdviceOnHeapSize();
  return "let a survivor space hold what is alive with -XX:SurvivorRatio=" + std::to_string(young_per_survivor - 2);
}

}  // namespace heaphammer
