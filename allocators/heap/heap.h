// A generational heap. docs/heap.md is its manual; mutator.h is all that a program has to include.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "allocators/heap/events.h"
#include "allocators/heap/options.h"
#include "allocators/objects/class_table.h"

namespace heaphammer {

class ClassRegistry;
class GlobalRoots;
struct HeapParts;

// Any thread may call these methods, whether or not it has a mutator. All but options, classes and soft_clock_ms stop
// the world, so they are safepoints for a thread that has one. The heap must outlive its mutators and Globals.
class Heap {
 public:
  // Throws std::invalid_argument as Validate does.
  explicit Heap(HeapOptions options = {});
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;
  ~Heap();

  const HeapOptions& options() const { return options_; }
  ClassTable& classes() { return *classes_; }

  // When the latest collection ended, in milliseconds since the heap was made. Soft references use it as their clock.
  std::int64_t soft_clock_ms() const;

  void Collect(CollectionKind kind);

  // Frees the monitors that no thread is using. A collection does this too when there are many monitors, and under JDK
  // 8 every full collection does.
  void DeflateIdleMonitors();

  // Lets `look` read the whole heap; see heap_view.h.
  void Inspect(const std::function<void(const HeapView& view)>& look);

  HeapStats Stats();
  void ResetStats();

  // Visits each hole of a swept old generation. Offsets are from its start.
  void ForEachOldHole(const std::function<void(std::size_t offset, std::size_t bytes)>& visit);

  // Describes the first sign of corruption among the reachable objects, if there is one.
  std::optional<std::string> Verify();

  // A listener must outlive the heap or be removed first: an idle heap collects on a thread of its own at any time.
  void AddListener(HeapListener& listener);
  void RemoveListener(HeapListener& listener);

 private:
  template <class T>
  friend class Global;
  template <class M>
  friend class ClassLife;
  friend class MutatorCore;

  GlobalRoots& globals();
  ClassRegistry& registry();

  const HeapOptions options_;
  const std::unique_ptr<ClassTable> classes_;
  const std::unique_ptr<HeapParts> parts_;
};

}  // namespace heaphammer
