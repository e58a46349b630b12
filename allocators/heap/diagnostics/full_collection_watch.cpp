#include "allocators/heap/diagnostics/full_collection_watch.h"

#include <algorithm>
#include <cinttypes>

#include "allocators/heap/diagnostics/printed.h"

namespace heaphammer {
namespace {

constexpr std::uint64_t kFewestFrequentFulls = 3;
constexpr std::uint64_t kCollectionsPerFrequentFull = 10;
constexpr std::size_t kHeapsPerTellingGrowth = 20;

std::string Rounded(std::uint64_t bytes) {
  if (bytes < kKiB) return std::to_string(bytes) + " B";
  const auto amount = static_cast<double>(bytes);
  return bytes < kMiB ? Printed("%.1f KiB", amount / kKiB) : Printed("%.1f MiB", amount / kMiB);
}

}  // namespace

std::string_view NameOf(FullCollectionReason reason) {
  constexpr std::array<std::string_view, 5> kNames = {"explicit calls", "fragmentation", "large objects",
                                                      "promotion pressure", "a live set that keeps growing"};
  return kNames[static_cast<std::size_t>(reason)];
}

void FullCollectionWatch::OnCollection(const Collection& collection) {
  // Old grows between collections only by allocation there. A tight heap sends small objects too.
  const std::size_t allocated_bytes = Excess(collection.before.old.used_bytes, usage_.old.used_bytes);
  (collection.tight ? tally_.recent.promoted : tally_.recent.direct) += allocated_bytes;
  if (collection.kind == CollectionKind::kMinor) {
    ++tally_.minors;
    tally_.recent.promoted += collection.scavenge->promoted_bytes();
    tally_.overflowed_bytes += collection.scavenge->overflowed_bytes;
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
  tally_.recent.promoted += collection.live->young_bytes;
  tally_.total.direct += tally_.recent.direct;
  tally_.total.promoted += tally_.recent.promoted;
  Charge(Blame(collection), collection);
  tally_.recent = {};

  tally_.pending_bytes = collection.pending_bytes;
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
  const std::size_t heap_bytes =
      usage_.eden.capacity_bytes + usage_.from.capacity_bytes + usage_.to.capacity_bytes + usage_.old.capacity_bytes;
  return 4 * tally_.record_highs > 3 * tally_.fulls &&
         tally_.live_bytes >= tally_.first_live_bytes + heap_bytes / kHeapsPerTellingGrowth;
}

std::optional<FullCollectionDiagnosis> FullCollectionWatch::Diagnose() const {
  const std::uint64_t collections = tally_.minors + tally_.fulls;
  const bool often = tally_.fulls >= kFewestFrequentFulls && tally_.fulls * kCollectionsPerFrequentFull >= collections;
  if (!often && !tally_.out_of_memory) return std::nullopt;

  auto reason = static_cast<FullCollectionReason>(std::ranges::max_element(tally_.blamed) - tally_.blamed.begin());
  if (tally_.out_of_memory) reason = FullCollectionReason::kLargeObjects;
  if (reason != FullCollectionReason::kExplicitCalls && LiveSetGrows()) reason = FullCollectionReason::kGrowingLiveSet;
  return {{reason, Printed("%" PRIu64 " of %" PRIu64 " collections were full%s, because of ", tally_.fulls, collections,
                           tally_.out_of_memory ? " and memory ran out" : "") +
                       std::string(NameOf(reason)) + ": " + Evidence(reason)}};
}

std::string FullCollectionWatch::Evidence(FullCollectionReason reason) const {
  using enum FullCollectionReason;
  const std::string live = Rounded(tally_.live_bytes);
  if (tally_.out_of_memory) {
    return live + " was alive when " + Rounded(tally_.pending_bytes) + " more was asked for; " +
           (reason == kGrowingLiveSet ? "look for a leak in a class histogram or a heap dump, or raise -Xmx"
                                      : "make the object smaller, or the old generation larger");
  }
  if (reason == kGrowingLiveSet) {
    return "it went from " + Rounded(tally_.first_live_bytes) + " at the first to " + live +
           " at the last; look for a leak in a class histogram or a heap dump";
  }
  const std::string blamed = std::to_string(tally_.blamed[static_cast<std::size_t>(reason)]);
  if (reason == kExplicitCalls) return blamed + " were asked for; remove the calls, or use -XX:+DisableExplicitGC";
  if (reason == kFragmentation) {
    return blamed + " came while old had enough room, but in pieces (" + Rounded(tally_.free_in_pieces_bytes) +
           " at the last); use a compacted old generation, or a larger one";
  }
  if (reason == kLargeObjects) {
    return Rounded(tally_.total.direct) + " was allocated straight in old, and " + Rounded(tally_.total.promoted) +
           " promoted; reuse such objects, or let them into Eden with a larger -Xmn or -XX:PretenureSizeThreshold";
  }
  const bool crowded = 5 * tally_.live_bytes > 4 * usage_.old.capacity_bytes;
  return Rounded(tally_.total.promoted) + " outlived the young generation, " + Rounded(tally_.overflowed_bytes) +
         " of it for want of survivor space, and " + live + " was alive at the last; " +
         (crowded ? "that leaves old little room, so raise -Xmx"
                  : "give objects longer to die with a larger -Xmn or a smaller -XX:SurvivorRatio");
}

}  // namespace heaphammer
