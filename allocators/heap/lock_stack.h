#pragma once

#include <span>
#include <stdexcept>

#include "allocators/objects/mark_word.h"
#include "allocators/platform/reservation.h"

namespace heaphammer {

class MutatorCore;

// One act of locking. It is a root, and a thin lock's mark word points to it.
struct LockRecord {
  enum class Role : std::uint8_t {
    kNested,   // Nothing to undo: an older record holds the lock, or this one does not have it yet.
    kBiased,   // Nothing to undo, unless the bias is revoked first.
    kOwner,    // Of the thin lock, or of the monitor that replaced it.
    kRestored  // The owner of a thin lock whose header is back in the object for a collection.
  };

  WordIndex object = 0;  // 0 once unlocked.
  Role role = Role::kNested;
  MarkWord displaced{0};
  const MutatorCore* thread = nullptr;
};

// One thread's lock records, oldest first. They never move.
class LockStack {
 public:
  static constexpr std::size_t kCapacity = 1 << 20;

  std::span<LockRecord> records() const { return {memory_.As<LockRecord>(), size_}; }

  bool Holds(const LockRecord* record) const {
    return memory_.range().Contains(reinterpret_cast<const std::byte*>(record));
  }

  LockRecord& Push(WordIndex object, const MutatorCore& thread) {
    if (size_ == kCapacity) throw std::length_error("a thread holds at most 2^20 locks at once");
    return memory_.As<LockRecord>()[size_++] = {.object = object, .thread = &thread};
  }

  // The newest record of `object`, or null.
  LockRecord* Find(WordIndex object) const {
    for (std::size_t index = size_; object != 0 && index-- > 0;) {
      if (records()[index].object == object) return &records()[index];
    }
    return nullptr;
  }

  void Remove(LockRecord& record) {
    record = {};
    while (size_ > 0 && records().back().object == 0) --size_;
  }

 private:
  Reservation memory_{kCapacity * sizeof(LockRecord), Pages::kSmall};
  std::size_t size_ = 0;
};

}  // namespace heaphammer
