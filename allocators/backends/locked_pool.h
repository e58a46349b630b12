#pragma once

#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "allocators/backends/range_pool.h"

namespace heaphammer {

// One list of holes under one mutex: best fit, merged with their neighbours as they come back.
class LockedPool final : public RangePool {
 public:
  // Holes shorter than `granule_bytes` are not kept. The pool starts with all of `region` as wilderness.
  LockedPool(Range region, std::size_t granule_bytes);

  Range Take(std::size_t least, std::size_t most, AllocationStats& stats) override;
  bool Give(Range range, AllocationStats& stats) override;

  void ForgetHoles() override;
  void ForEachHole(const std::function<void(Range)>& visit) const override;
  std::size_t hole_bytes() const override { return hole_bytes_; }
  std::size_t largest_free_bytes() const override {
    return std::max(RangePool::largest_free_bytes(), by_size_.empty() ? 0 : by_size_.rbegin()->first);
  }

 private:
  using ByAddress = std::map<std::byte*, std::byte*>;

  void Insert(Range hole);
  Range Remove(ByAddress::iterator hole);

  const std::size_t granule_bytes_;
  std::mutex mutex_;
  ByAddress by_address_;
  std::set<std::pair<std::size_t, std::byte*>> by_size_;
  std::size_t hole_bytes_ = 0;
};

}  // namespace heaphammer
