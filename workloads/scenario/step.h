// One thing that the heap did for a statement, as `scenario --steps` tells it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "allocators/heap/mutator_events.h"
#include "workloads/scenario/placement.h"

namespace heaphammer::scenario {

// A field or an element, as it was read from the heap.
struct FieldValue {
  std::size_t offset;
  std::string name;   // "x", "length" or "[3]".
  std::string value;  // "1", "null" or "Point at Eden+24".
};

// An object's bytes, as they were read from the heap.
struct ObjectImage {
  ReferencePath path;
  std::size_t bytes = 0;
  std::size_t header_bytes = 0;      // An array's include its length.
  std::string mark{};                // The word, and what it means.
  std::vector<FieldValue> fields{};  // By offset: the first few.
  std::size_t omitted_fields = 0;
};

struct Step {
  enum class Kind { kLoaded, kLinked, kInitialized, kCreated, kConstructed, kLock, kProbed };

  Kind kind;
  std::uint32_t line = 0;
  std::string thread{};
  std::string statement{};     // "new Point", "lock a".
  const void* site = nullptr;  // Tells statements on one line apart.
  std::string type{};
  std::size_t instance_bytes = 0;  // Of a class that was loaded.
  Placement placement = Placement::kHeap;
  std::optional<Allocation> allocation{};  // Of a new object on the heap, or of the class object of a linked class.
  std::optional<ObjectImage> object{};
  std::optional<LockChange::Kind> lock{};
  std::string lock_before{};  // "unlocked", "biased to main".
  std::string lock_after{};

  // Not 0 if this stands for so many repeats of a step that was told before. `allocation` is then the last one's.
  std::uint64_t repeats = 0;
  std::uint64_t repeated_bytes = 0;
};

std::string_view NameOf(SpaceId space);  // "old", "Eden", "S0" or "S1".
std::string Spell(HeapAddress address);  // "Eden+24".

}  // namespace heaphammer::scenario
