#pragma once

#include <cstdint>

#include "allocators/platform/units.h"

namespace heaphammer {

// HotSpot's LRU rule for soft references: one keeps its referent alive until it has gone unused for a number of
// milliseconds per free MiB. The clock and the free memory are both read at the end of a collection, so a reference
// that was used since the latest collection is always kept. Tick needs the world stopped.
class SoftPolicy {
 public:
  SoftPolicy(unsigned ms_per_free_mib, std::uint64_t start_ns)
      : start_ns_(start_ns), ms_per_free_mib_(ms_per_free_mib) {}

  std::int64_t clock_ms() const { return clock_ms_; }

  // References stamped before this have expired.
  std::int64_t expiry_ms() const { return expiry_ms_; }

  void Tick(std::uint64_t now_ns, std::size_t free_bytes) {
    clock_ms_ = static_cast<std::int64_t>((now_ns - start_ns_) / 1'000'000);
    expiry_ms_ = clock_ms_ - static_cast<std::int64_t>(free_bytes / kMiB * ms_per_free_mib_);
  }

 private:
  const std::uint64_t start_ns_;
  const unsigned ms_per_free_mib_;
  std::int64_t clock_ms_ = 0;
  std::int64_t expiry_ms_ = 0;
};

}  // namespace heaphammer
