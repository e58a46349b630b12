#pragma once

#include <functional>

#include "allocators/backends/shared_top.h"

namespace heaphammer {

// The free memory of one region: the wilderness at its end, and holes before that.
// This class keeps no holes, which suits a space that is compacted; its subclasses do.
// Take and Give may run on many threads at once. All else needs them stopped.
class RangePool {
 public:
  virtual ~RangePool() = default;

  // Returns at least `least` bytes, or an empty range. Holes go first, so the wilderness lasts.
  // The range is longer than `most` only by a remainder that would be too small to keep as a hole.
  virtual Range Take(std::size_t least, std::size_t most, AllocationStats& stats) {
    return wilderness_.Claim(least, most, stats);
  }

  // Returns false when the pool cannot keep `range`, which is then lost until its holes are rebuilt.
  virtual bool Give(Range range, AllocationStats& stats) { return wilderness_.GiveBack(range, stats); }

  virtual void ForgetHoles() {}
  virtual void ForEachHole(const std::function<void(Range)>& /*visit*/) const {}
  virtual std::size_t hole_bytes() const { return 0; }
  virtual std::size_t largest_free_bytes() const { return wilderness_.free().size(); }

  SharedTop& wilderness() { return wilderness_; }
  const SharedTop& wilderness() const { return wilderness_; }

 private:
  SharedTop wilderness_;
};

}  // namespace heaphammer
