#include "allocators/heap/policy/collection_costs.h"

#include <cmath>

namespace heaphammer {
namespace {

constexpr std::size_t kBytesPerDirtyCard = 128;
constexpr std::size_t kBytesPerRoot = 8;

constexpr double kFirstScavengeNsPerByte = 0.25;  // Until one has been timed.

// The usual ratio of a full collection's cost per byte to a scavenge's. A full collection visits each object twice, and
// a scavenge once.
constexpr double kUsualFullPerScavenge = 2.5;

// A scavenge that measures slower than this share of a full collection's cost per byte took page faults, or was too
// small to run in parallel.
constexpr double kMostScavengePerFull = 0.7;

constexpr double kWeightAfterSample = 0.5;
constexpr double kScavengeWeightAfterFull = 0.85;

}  // namespace

std::size_t CollectionCosts::OverheadBytes(const ScavengeResult& result) {
  return result.dirty_cards * kBytesPerDirtyCard + result.roots * kBytesPerRoot;
}

void CollectionCosts::Rate::Add(std::uint64_t duration_ns, std::size_t bytes) {
  if (bytes == 0) return;
  Fade(kWeightAfterSample);
  ns_ += static_cast<double>(duration_ns);
  bytes_ += static_cast<double>(bytes);
}

void CollectionCosts::Rate::Fade(double weight) {
  ns_ *= weight;
  bytes_ *= weight;
}

void CollectionCosts::Observe(const Collection& collection) {
  if (collection.kind == CollectionKind::kFull) {
    fulls_.Add(collection.duration_ns, collection.live->old_bytes + collection.live->young_bytes);
    scavenges_.Fade(kScavengeWeightAfterFull);
  } else if (const ScavengeResult& result = *collection.scavenge; !result.promotion_failed()) {
    scavenges_.Add(collection.duration_ns, result.reached_bytes() + OverheadBytes(result));
  }
  // Only a full Eden shows how fast the mutators allocate: after any other cause they may have been doing nothing.
  if (resumed_ns_ && collection.follows_full_eden()) {
    mutators_.Add(Excess(collection.start_ns, *resumed_ns_), collection.before.eden.used_bytes);
  }
  resumed_ns_ = collection.start_ns + collection.duration_ns;
}

// During a run of full collections the measurements of scavenges go stale. So the measured rate is blended with a rate
// derived from full collections, and counts for less as it ages. That also ensures that a scavenge is tried again.
double CollectionCosts::ScavengeNs(std::size_t work_bytes) const {
  const auto bytes = static_cast<double>(work_bytes);
  const double measured = scavenges_.ns_per_byte().value_or(kFirstScavengeNsPerByte);
  const std::optional<double> full = fulls_.ns_per_byte();
  if (!full) return bytes * measured;
  const double trust = scavenges_.bytes() / (scavenges_.bytes() + bytes / 2 + 1);
  return bytes * std::lerp(*full / kUsualFullPerScavenge, std::min(measured, kMostScavengePerFull * *full), trust);
}

double CollectionCosts::FullNs(std::size_t live_bytes) const {
  const std::optional<double> rate = fulls_.ns_per_byte();
  return rate ? static_cast<double>(live_bytes) * *rate : kUsualFullPerScavenge * ScavengeNs(live_bytes);
}

}  // namespace heaphammer
