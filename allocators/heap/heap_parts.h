// What a Heap is made of. Programs do not include this.
#pragma once

#include "allocators/heap/collection/fallback_allocator.h"
#include "allocators/heap/collection/idle_timer.h"
#include "allocators/heap/diagnostics/statistics.h"

namespace heaphammer {

// Each member depends only on those declared before it.
struct HeapParts {
  HeapParts(const HeapOptions& options, ClassTable& classes);

  const std::unique_ptr<Sizing> sizing;
  const std::unique_ptr<OldGeneration> old_generation;
  Generations generations;
  const std::unique_ptr<Executor> own_executor;
  const std::shared_ptr<Gang> gang;
  World world;
  ClassRegistry registry;
  Synchronizer synchronizer;
  Spaces spaces;
  const Inspector inspector;
  Statistics statistics;
  CollectionDriver driver;
  FallbackAllocator allocator;
  const std::vector<std::unique_ptr<HeapListener>> diagnostics;
  IdleTimer idle_timer;
};

}  // namespace heaphammer
