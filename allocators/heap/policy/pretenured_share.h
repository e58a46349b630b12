#pragma once

#include "allocators/heap/events.h"

namespace heaphammer {

// Tracks how the program's recent allocation divides between Eden and old. Dividing the free memory in the same way
// makes both fill at once, which is when a collection frees the most.
class PretenuredShare {
 public:
  // Without pretenuring the share stays 0: what else goes straight to old is given room when it comes.
  explicit PretenuredShare(bool pretenures) : pretenures_(pretenures) {}

  void Observe(const Collection& collection) {
    eden_bytes_ = eden_bytes_ / 2 + Excess(collection.before.eden.used_bytes, latest_.eden.used_bytes);
    old_bytes_ = old_bytes_ / 2 + NewBytes(collection.before.old);
    if (collection.pretenured) useless_hole_bytes_ = HoleBytes(collection.before.old);
    latest_ = collection.after;
  }

  // What has been pretenured since the latest collection.
  std::size_t NewBytes(const SpaceUsage& old) const {
    return pretenures_ ? Excess(old.used_bytes, latest_.old.used_bytes) : 0;
  }

  double share() const {
    return std::min(kMostShare, static_cast<double>(old_bytes_) / static_cast<double>(old_bytes_ + eden_bytes_ + 1));
  }

  // What the holes of a swept old generation are expected to take.
  std::size_t UsefulHoleBytes(const SpaceUsage& old) const { return Excess(HoleBytes(old), useless_hole_bytes_); }

 private:
  static std::size_t HoleBytes(const SpaceUsage& old) { return Excess(old.extent_bytes, old.used_bytes); }

  static constexpr double kMostShare = 15.0 / 16;  // The program may return to small objects at any time.

  const bool pretenures_;
  HeapUsage latest_{};  // After the latest collection.
  // Allocated in each space. A cycle counts half as much as the one after it.
  std::size_t eden_bytes_ = 0;
  std::size_t old_bytes_ = 0;
  std::size_t useless_hole_bytes_ = 0;  // Those that were left when a pretenured object last found no room.
};

}  // namespace heaphammer
