// The collectors of one heap, whatever its object model. Every call needs the world stopped.
// They are mechanism only: the heap decides which runs when.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "allocators/collectors/gang.h"
#include "allocators/collectors/generations.h"
#include "allocators/objects/object_model.h"

namespace heaphammer {

using Roots = std::vector<std::span<WordIndex>>;

// Every reference from outside the heap. Collectors update them in place, and null those whose objects die.
struct RootSet {
  // The kinds of root that keep objects alive in a scavenge.
  std::array<const Roots*, 3> scavenged() const { return {&stacks, &strong, &classes}; }

  Roots stacks;  // One for each thread.
  Roots strong;
  Roots weak{};
  Roots classes{};  // Loaders and their class objects: strong in a scavenge, but weak in marking.
};

// How many references a collection cleared, by Strength.
using ClearedReferences = std::array<std::size_t, 4>;

// Bytes in the to-space, by age.
using AgeTable = std::array<std::size_t, MarkWord::kMaxAge + 1>;

// What collectors work on.
struct CollectorSetup {
  Generations& generations;
  const ClassTable& classes;
  Gang& gang;
  bool always_share = false;  // For tests: run even the smallest collection in parallel, and yield often.
};

struct TraceOrders {
  std::int64_t soft_expiry_ms = INT64_MIN;  // Soft references last used before this count as weak.
};

struct ScavengeOrders : TraceOrders {
  unsigned tenuring_threshold = MarkWord::kMaxAge;
  bool overflow_to_survivor = false;  // An object due for promotion stays young if old has no room for it.
};

struct CompactionOrders {
  std::size_t most_old_bytes = SIZE_MAX;  // How far to fill old; at least its live bytes.
  // To stay within this, young pages are released as they are emptied.
  std::size_t resident_limit_bytes = SIZE_MAX;
};

struct ScavengeResult {
  ScavengeResult& operator+=(const ScavengeResult& other);
  std::size_t survivor_bytes() const;
  std::size_t promoted_bytes() const { return tenured_bytes + overflowed_bytes; }
  std::size_t reached_bytes() const { return survivor_bytes() + promoted_bytes() + self_forwarded_bytes; }
  bool promotion_failed() const { return self_forwarded_bytes > 0; }  // Then Compact must follow.

  AgeTable ages{};
  std::size_t tenured_bytes = 0;         // Promoted for their age.
  std::size_t overflowed_bytes = 0;      // Promoted because the to-space had no room.
  std::size_t self_forwarded_bytes = 0;  // Left in place, since they fitted nowhere.
  std::size_t dirty_cards = 0;
  std::size_t roots = 0;  // Slots outside the heap, null ones included.
  ClearedReferences cleared{};
  int workers = 0;          // How many took part.
  AllocationStats copying;  // Of the collector's own buffers.
};

struct MarkResult {
  std::size_t old_bytes = 0;
  std::size_t young_bytes = 0;
  ClearedReferences cleared{};
  int workers = 0;
};

class Collectors {
 public:
  static std::unique_ptr<Collectors> Make(Widths widths, const CollectorSetup& setup);
  virtual ~Collectors() = default;

  // Copies the live young objects to the to-space, which must be empty, or to old. On success the survivor spaces
  // change places, and Eden and the new to-space are empty.
  // It clears a reference only if the referent is young and the reference object stays young.
  virtual ScavengeResult Scavenge(const RootSet& roots, const ScavengeOrders& orders) = 0;

  // Finds the live objects of every space, and clears references to the rest. Its marks serve Sweep and Compact until
  // an object moves.
  virtual MarkResult Mark(const RootSet& roots, const TraceOrders& orders) = 0;

  // Turns each run of dead old objects into one hole. Returns the bytes of runs that were too short to keep.
  virtual std::size_t Sweep() = 0;

  // Slides the live objects, in address order, into old and then the young spaces, filling each to its capacity.
  // Returns the bytes of drained young pages that it gave back on the way, to keep within the resident limit.
  virtual std::size_t Compact(const RootSet& roots, const CompactionOrders& orders) = 0;

  // Frees the memory of the side tables that are used only during a full collection.
  virtual void GiveBackTables() = 0;
};

}  // namespace heaphammer
