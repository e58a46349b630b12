#include "allocators/backends/locked_pool.h"

#include <iterator>

namespace heaphammer {

LockedPool::LockedPool(Range region, std::size_t granule_bytes) : granule_bytes_(granule_bytes) {
  wilderness().Reset(region);
}

void LockedPool::Insert(Range hole) {
  by_address_.emplace(hole.begin, hole.end);
  by_size_.emplace(hole.size(), hole.begin);
  hole_bytes_ += hole.size();
}

Range LockedPool::Remove(ByAddress::iterator hole) {
  const Range range = {hole->first, hole->second};
  by_address_.erase(hole);
  by_size_.erase({range.size(), range.begin});
  hole_bytes_ -= range.size();
  return range;
}

Range LockedPool::Take(std::size_t least, std::size_t most, AllocationStats& stats) {
  const auto lock = stats.Lock(mutex_);
  const auto best = by_size_.lower_bound({least, nullptr});
  if (best == by_size_.end()) return wilderness().ClaimAlone(least, most);
  Range hole = Remove(by_address_.find(best->second));
  stats.cut_hole_bytes += hole.size();
  if (Excess(hole.size(), most) >= granule_bytes_) {
    Insert({hole.begin + most, hole.end});
    hole.end = hole.begin + most;
  }
  return hole;
}

bool LockedPool::Give(Range range, AllocationStats& stats) {
  const auto lock = stats.Lock(mutex_);
  const auto after = by_address_.lower_bound(range.begin);
  if (after != by_address_.begin() && std::prev(after)->second == range.begin) {
    range.begin = Remove(std::prev(after)).begin;
  }
  if (after != by_address_.end() && after->first == range.end) range.end = Remove(after).end;
  if (wilderness().GiveBackAlone(range)) return true;
  if (range.size() < granule_bytes_) return false;
  Insert(range);
  return true;
}

void LockedPool::ForgetHoles() {
  by_address_.clear();
  by_size_.clear();
  hole_bytes_ = 0;
}

void LockedPool::ForEachHole(const std::function<void(Range)>& visit) const {
  for (const auto& [begin, end] : by_address_) visit({begin, end});
}

}  // namespace heaphammer
