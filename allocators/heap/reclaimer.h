#pragma once

#include "allocators/heap/adaptive_sizing.h"
#include "allocators/heap/chronicle.h"
#include "allocators/heap/eden.h"
#include "allocators/heap/footprint.h"
#include "allocators/heap/heap_view.h"
#include "allocators/heap/soft_policy.h"
#include "allocators/heap/synchronizer.h"
#include "allocators/heap/tenuring_policy.h"

namespace heaphammer {

struct HeapParts {
  const HeapOptions& options;
  Generations& generations;
  const ClassTable& classes;
  ClassRegistry& registry;
  Synchronizer& synchronizer;
};

// Decides where an object goes when Eden will not take it, and which collection runs when: HotSpot's Serial policy.
//
//   1. Eden; when the heap is tight, the from-space; old, if the object is pretenured or larger than Eden, or when
//   tight.
//   2. Unless pretenured or tight: a minor collection if the promotion guarantee holds, then Eden.
//   3. A full collection, then Eden, the from-space when tight, and old.
//   4. The last ditch: 3 again, clearing all soft references and always compacting.
//
// The heap is tight when the latest full collection left Eden occupied and the guarantee failing.
class Reclaimer : private HeapParts {
 public:
  Reclaimer(const HeapParts& parts, Gang& gang);

  Backend& backend() const { return eden_.backend(); }
  std::int64_t soft_clock_ms() const { return soft_.clock_ms(); }

  // Step 1 after Eden, for any running mutator. Null calls for a collection.
  std::byte* AllocateOutsideEden(Backend::Client& client, std::size_t bytes);

  // Steps 2 to 4. Null, or false, means out of memory.
  std::byte* CollectAndAllocate(const World::Stop& stop, Backend::Client& client, std::size_t bytes);
  bool CollectForHandles(const World::Stop& stop);

  // A minor collection that the guarantee refuses becomes a full one.
  void CollectOnRequest(const World::Stop& stop, CollectionKind kind);

  Chronicle& chronicle(const World::Stop& /*stop*/) { return chronicle_; }
  HeapStats Stats(const World::Stop& stop);
  void ResetStats(const World::Stop& stop);
  void Inspect(const World::Stop& stop, const std::function<void(const HeapView&)>& look);
  std::optional<std::string> Verify(const World::Stop& stop);

 private:
  // One stop's collections.
  struct Request {
    const World::Stop& stop;
    std::size_t pending_bytes = 0;
    bool sampled = false;  // Whether its promotion counts towards the guarantee's average.
    std::optional<Guarantee> guarantee{};
  };

  bool pretenures(std::size_t bytes) const { return bytes >= pretenure_bytes_; }
  std::byte* AllocateOld(Backend::Client& client, std::size_t bytes);
  std::byte* AllocateInFromSpace(Backend::Client& client, std::size_t bytes);

  // Collects, ever harder, until satisfied(kind of the last collection).
  bool RunSteps(Request request, const std::function<bool(CollectionKind)>& satisfied);

  Guarantee TestGuarantee() const;

  // Returns the cause of the full collection that has to follow or replace it, if any.
  std::optional<CollectionCause> TryMinor(Request& request, CollectionCause cause);
  void CollectFull(Request& request, CollectionCause cause);
  ScavengeResult Scavenge(const RootSet& roots, unsigned tenuring_threshold);
  bool SweepSuffices(const RootSet& roots, Collection& collection);
  void Compact(const RootSet& roots, const MarkResult& live);

  Collection Begin(Request& request, CollectionKind kind, CollectionCause cause);
  void Reopen(const Request& request);
  void Announce(Collection& collection);
  RootSet RootsOf(const World::Stop& stop) const;
  RootSet RootsToTrace(const World::Stop& stop) const;
  HeapView ViewOf(const World::Stop& stop) const;
  void VerifyOrDie(const World::Stop& stop, const char* when) const;
  std::size_t young_bytes() const;
  HeapUsage usage() const;

  const std::size_t pretenure_bytes_;
  const CollectorStress stress_;
  std::unique_ptr<Collectors> collectors_;
  std::optional<AdaptiveSizing> sizing_;
  Footprint footprint_;
  Eden eden_;
  TenuringPolicy tenuring_;
  SoftPolicy soft_;
  Chronicle chronicle_;

  bool tight_ = false;
  bool promotion_failed_ = false;  // Until the compaction that follows.
  bool just_swept_ = false;        // For the guarantee's sake, with no minor collection since.
  std::uint64_t scavenges_ = 0;
  std::uint64_t uncounted_eden_bytes_ = 0;
  std::size_t old_lost_bytes_ = 0;
};

}  // namespace heaphammer
