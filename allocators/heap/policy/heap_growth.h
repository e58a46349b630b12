#pragma once

#include <optional>

#include "allocators/heap/events.h"

namespace heaphammer {

// Decides an adaptive heap's total size, between -Xms and -Xmx.
//
// The size is a base plus 2 to 4.8 times the live data. Beyond twice, the heap grows only by as many pages as could
// have been faulted in during the time spent collecting so far, so a short run never loses more time to page faults
// than to collections. The live data is known only after a full collection, so the bounds change only then.
class HeapGrowth {
 public:
  struct Need {
    std::size_t base_bytes = 0;
    std::size_t pending_bytes = 0;  // An object that is waiting, which counts as alive.
    std::size_t occupied_bytes = 0;
  };

  HeapGrowth(std::size_t least_bytes, std::size_t most_bytes) : least_bytes_(least_bytes), most_bytes_(most_bytes) {}

  void Observe(const Collection& collection);

  // The size for the next cycle. Without a measured cost of page faults, they are taken to be free.
  std::size_t Resize(const Need& need, std::optional<double> fault_ns_per_byte);

  // What survivors may take beyond that size.
  std::size_t overdraft_bytes() const { return overdraft_bytes_; }

  std::size_t live_bytes() const { return live_bytes_; }  // At the latest full collection.
  std::size_t peak_bytes() const { return peak_live_bytes_; }

  // The recent peak of live data, or nothing if the latest full collection found the live data still growing.
  std::optional<std::size_t> steady_peak_bytes() const {
    return growing_ ? std::nullopt : std::optional(peak_live_bytes_);
  }

 private:
  std::size_t SizeFor(std::size_t live_bytes, const Need& need, std::optional<double> fault_ns_per_byte) const;

  const std::size_t least_bytes_;
  const std::size_t most_bytes_;
  std::size_t live_bytes_ = 0;
  std::size_t peak_live_bytes_ = 0;
  bool growing_ = true;
  std::uint64_t collecting_ns_ = 0;  // Since the heap was last idle.
  std::size_t kept_bytes_ = 0;       // The current size, which never shrinks between full collections.
  std::size_t overdraft_bytes_ = 0;
};

}  // namespace heaphammer
