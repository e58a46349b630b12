// The collectors of one heap, whatever its object model. Every call needs the world stopped.
// They are mechanism only: the heap decides which runs when.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "allocators/collectors/gang.h"
#include "allocators/collectors/generations.h"
#include "allocators/objects/class_table.h"
#include "allocators/objects/mark_word.h"

namespace heaphammer {

// Every reference from outside the heap. Collectors update them in place.
using Roots = std::vector<std::span<WordIndex>>;

// Bytes in the to-space, by age.
using AgeTable = std::array<std::size_t, MarkWord::kMaxAge + 1>;

// Ways to make a collection's rare paths common. They cost nothing when unused.
struct CollectorStress {
  bool always_share = false;     // Call the gang however small the collection.
  bool racy_forwarding = false;  // A planted fault: threads forward objects without compare-and-swap.
};

struct ScavengeOrders {
  unsigned tenuring_threshold = MarkWord::kMaxAge;
  bool overflow_to_survivor = false;  // An object due for promotion stays young if old has no room for it.
  CollectorStress stress{};
};

struct ScavengeResult {
  ScavengeResult& operator+=(const ScavengeResult& other);
  std::size_t survivor_bytes() const;
  std::size_t promoted_bytes() const { return tenured_bytes + overflowed_bytes; }

  AgeTable ages{};
  std::size_t tenured_bytes = 0;     // Promoted for their age.
  std::size_t overflowed_bytes = 0;  // Promoted because the to-space had no room.
  std::size_t stranded_bytes = 0;    // Left in place. If there are any, promotion failed, and Compact must follow.
  std::size_t dirty_cards = 0;
  int workers = 0;          // How many took part.
  AllocationStats copying;  // Of the collector's own buffers.
};

struct MarkResult {
  std::size_t old_bytes = 0;
  std::size_t young_bytes = 0;
  int workers = 0;
};

class Collectors {
 public:
  static std::unique_ptr<Collectors> Make(Generations& generations, const ClassTable& classes, Gang& gang);
  virtual ~Collectors() = default;

  // Copies the live young objects to the to-space, which must be empty, or to old. On success the survivor spaces
  // change places, and Eden and the new to-space are empty.
  virtual ScavengeResult Scavenge(const Roots& roots, const ScavengeOrders& orders) = 0;

  // Finds the live objects of every space. Its marks serve Sweep and Compact until an object moves.
  virtual MarkResult Mark(const Roots& roots, const CollectorStress& stress) = 0;

  // Turns each run of dead old objects into one hole. Returns the bytes of runs that were too short to keep.
  virtual std::size_t Sweep() = 0;

  // Slides the live objects, in address order, into old and then the young spaces, filling each to its capacity.
  // Gives young pages back as it empties them if more than `resident_limit_bytes` would otherwise be in use.
  virtual void Compact(const Roots& roots, std::size_t resident_limit_bytes, const CollectorStress& stress) = 0;
};

}  // namespace heaphammer
