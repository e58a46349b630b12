#pragma once

#include <optional>
#include <string>

#include "allocators/heap/heap_view.h"
#include "allocators/heap/locks/synchronizer.h"

namespace heaphammer {

// Reads the stopped heap. All but RootsOf need Eden measured and the displaced headers restored.
class Inspector {
 public:
  Inspector(const HeapOptions& options, Generations& generations, const ClassTable& classes, ClassRegistry& registry,
            const Synchronizer& synchronizer)
      : options_(options),
        generations_(generations),
        classes_(classes),
        registry_(registry),
        synchronizer_(synchronizer) {}

  RootSet RootsOf(const World::Stop& stop) const;
  HeapView ViewOf(const World::Stop& stop) const;

  // Describes the first sign of corruption, if there is one.
  std::optional<std::string> Verify(const World::Stop& stop) const;
  void VerifyOrDie(const World::Stop& stop, const char* when) const;  // "before" or "after" a collection.

 private:
  const HeapOptions& options_;
  Generations& generations_;
  const ClassTable& classes_;
  ClassRegistry& registry_;
  const Synchronizer& synchronizer_;
};

}  // namespace heaphammer
