// The built-in backends.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "allocators/backends/backend.h"
#include "allocators/backends/range_pool.h"

namespace heaphammer {

// Of Allocate and Release. A collection stops every thread, whatever the backend.
enum class Progress { kLockFree, kBlocking };

using PoolFactory = std::unique_ptr<RangePool> (*)(Range region);

struct BackendInfo {
  // `region` is page-aligned, and its contents do not matter.
  using Factory = std::unique_ptr<Backend> (*)(Range region, const BackendOptions& options);

  std::string_view name;
  std::string_view summary;
  Progress progress;
  Factory make;                      // As it serves Eden.
  Factory make_releasing = nullptr;  // With Release; null if it has none.
  // The free list of its swept old generation; null if that is compacted.
  PoolFactory make_swept_pool = nullptr;
};

std::span<const BackendInfo> BuiltInBackends();

// Null when there is none of that name.
const BackendInfo* FindBackend(std::string_view name);

}  // namespace heaphammer
