#pragma once

#include <functional>
#include <vector>

#include "allocators/heap/collection/old_generation.h"
#include "allocators/heap/diagnostics/inspector.h"
#include "allocators/heap/policy/soft_policy.h"
#include "allocators/heap/policy/tenuring_policy.h"

namespace heaphammer {

// Runs the collections of one pause, in the order of HotSpot's Serial collector. It asks the policies what to do, has
// Spaces do it, and tells the listeners. Any running mutator may call tight and soft_clock_ms; every other method needs
// the world stopped.
class CollectionDriver {
 public:
  struct Parts {
    const HeapOptions& options;
    Sizing& sizing;
    OldGeneration& old_generation;
    Spaces& spaces;
    ClassRegistry& registry;
    Synchronizer& synchronizer;
    const Inspector& inspector;
  };

  // Opens the spaces with their first plan.
  explicit CollectionDriver(const Parts& parts);

  // The heap is tight when the latest full collection could not empty Eden and the promotion guarantee still fails.
  // While it is tight, a failed allocation goes straight to a full collection.
  bool tight() const { return tight_; }
  std::int64_t soft_clock_ms() const { return soft_.clock_ms(); }

  void AddListener(HeapListener& listener) { listeners_.push_back(&listener); }
  void RemoveListener(HeapListener& listener) { std::erase(listeners_, &listener); }

  // Tries these in turn, until `satisfied` returns true for the kind of collection that has just run: a minor
  // collection, unless the heap is tight or the waiting object is pretenured; a full collection; and a last-ditch
  // collection, which clears all soft references and compacts. Returns false if memory has run out.
  bool CollectUntil(const World::Stop& stop, std::size_t pending_bytes,
                    const std::function<bool(CollectionKind)>& satisfied);

  // A minor collection that the guarantee refuses, or that the plan has left no room for, becomes a full one.
  void CollectOnRequest(const World::Stop& stop, CollectionKind kind);

  // A full collection, after which the heap keeps only the pages that hold objects.
  void CollectIdle(const World::Stop& stop);

 private:
  // The state that the collections of one pause share.
  struct Request {
    const World::Stop& stop;
    std::size_t pending_bytes = 0;
    Spaces::FreePages free_pages = Spaces::FreePages::kKeep;
    std::optional<Guarantee> guarantee{};  // The latest test of the guarantee, until Begin records it.
  };

  Guarantee CurrentGuarantee() const;

  // Returns nothing if a minor collection succeeded, or else the cause of the full collection that must run next.
  std::optional<CollectionCause> TryMinor(Request& request, CollectionCause cause);
  void CollectFull(Request& request, CollectionCause cause);

  Collection Begin(Request& request, CollectionKind kind, CollectionCause cause);
  void Measure(Collection& collection) const;
  void Reopen(const Request& request);
  void Announce(Collection& collection);
  void AnnouncePause(const World::Stop& stop);

  const Parts parts_;
  TenuringPolicy tenuring_;
  SoftPolicy soft_;
  std::vector<HeapListener*> listeners_;
  bool tight_ = false;
};

}  // namespace heaphammer
