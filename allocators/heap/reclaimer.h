#pragma once

#include "allocators/heap/adaptive_sizing.h"
#include "allocators/heap/eden.h"
#include "allocators/heap/events.h"
#include "allocators/heap/footprint.h"
#include "allocators/heap/tenuring_policy.h"

namespace heaphammer {

// Decides where an object goes when Eden will not take it, and which collection runs when: HotSpot's Serial policy.
//
//   1. Eden; when the heap is tight, the from-space; old, if the object is pretenured or larger than Eden, or when
//   tight.
//   2. Unless pretenured or tight: a minor collection if the promotion guarantee holds, then Eden.
//   3. A full collection, then Eden, the from-space when tight, and old.
//   4. The last ditch: 3 again, always compacting.
//
// The heap is tight when the latest full collection left Eden occupied and the guarantee failing.
class Reclaimer {
 public:
  Reclaimer(const HeapOptions& options, Generations& generations, const ClassTable& classes, Gang& gang);

  Backend& backend() const { return eden_.backend(); }
  bool pretenures(std::size_t bytes) const { return bytes >= pretenure_bytes_; }

  // Step 1 after Eden, for any running mutator. Null calls for a collection.
  std::byte* AllocateOutsideEden(Backend::Client& client, std::size_t bytes);

  // Steps 2 to 4. Null means out of memory.
  std::byte* CollectAndAllocate(const World::Stop& stop, Backend::Client& client, std::size_t bytes);

  // A minor collection that the guarantee refuses becomes a full one.
  void CollectOnRequest(const World::Stop& stop, CollectionKind kind);

  void AddListener(const World::Stop& /*stop*/, HeapListener& listener) { listeners_.push_back(&listener); }
  void RemoveListener(const World::Stop& /*stop*/, HeapListener& listener) { std::erase(listeners_, &listener); }
  HeapStats Stats(const World::Stop& stop);
  void ResetStats(const World::Stop& stop);
  std::optional<std::string> Verify(const World::Stop& stop);

 private:
  // One stop's collections.
  struct Request {
    const World::Stop& stop;
    std::size_t pending_bytes = 0;
    bool sampled = false;  // Whether its promotion counts towards the guarantee's average.
  };

  std::byte* AllocateOld(Backend::Client& client, std::size_t bytes);
  std::byte* AllocateInFromSpace(Backend::Client& client, std::size_t bytes);
  std::byte* RunSteps(const Request& request, Backend::Client& client);

  bool GuaranteeHolds() const;

  // Returns the cause of the full collection that has to follow or replace it, if any.
  std::optional<CollectionCause> TryMinor(const Request& request, CollectionCause cause);
  void CollectFull(const Request& request, CollectionCause cause);
  ScavengeResult Scavenge(const Roots& roots, unsigned tenuring_threshold);
  bool SweepSuffices(const Roots& roots, Collection& collection);
  void Compact(const Roots& roots, const MarkResult& live);

  Collection Begin(const Request& request, CollectionKind kind, CollectionCause cause);
  void Reopen(const Request& request);
  void Announce(Collection& collection);
  void EndPause(const World::Stop& stop);
  Roots RootsOf(const World::Stop& stop) const;
  void VerifyOrDie(const World::Stop& stop, const char* when);
  std::size_t young_bytes() const;
  HeapUsage usage() const;

  const HeapOptions& options_;
  Generations& generations_;
  const ClassTable& classes_;
  const std::size_t heap_bytes_;
  const std::size_t pretenure_bytes_;
  const CollectorStress stress_;
  std::unique_ptr<Collectors> collectors_;
  std::optional<AdaptiveSizing> sizing_;
  Footprint footprint_;
  Eden eden_;
  TenuringPolicy tenuring_;

  bool tight_ = false;
  bool promotion_failed_ = false;  // Until the compaction that follows.
  bool just_swept_ = false;        // For the guarantee's sake, with no minor collection since.
  std::uint64_t scavenges_ = 0;

  std::vector<HeapListener*> listeners_;
  CollectionCounts counts_;
  std::uint64_t uncounted_eden_bytes_ = 0;
  std::size_t old_lost_bytes_ = 0;
};

}  // namespace heaphammer
