#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stdexcept>

#include "allocators/objects/mark_word.h"
#include "allocators/platform/reservation.h"

namespace heaphammer {

class MutatorThread;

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
  const MutatorThread* thread = nullptr;
};

// One thread's lock records, oldest first. They never move.
class LockStack {
 public:
  static constexpr std::size_t kCapacity = 1 << 20;

  std::span<LockRecord> records() const { return {first_, size_}; }

  bool Holds(const LockRecord* record) const {
    return !std::less<>()(record, first_) && std::less<>()(record, first_ + capacity_);
  }

  LockRecord& Push(WordIndex object, const MutatorThread& thread) {
    if (size_ == capacity_) [[unlikely]] {
      Reserve();
    }
    return first_[size_++] = {.object = object, .thread = &thread};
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
  // Not before the first lock, which most threads never take.
  [[gnu::noinline]] void Reserve() {
    if (memory_) throw std::length_error("a thread holds at most 2^20 locks at once");
    first_ = memory_.emplace(kCapacity * sizeof(LockRecord), Pages::kSmall).As<LockRecord>();
    capacity_ = kCapacity;
  }

  LockRecord* first_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  std::optional<Reservation> memory_;
};

}  // namespace heaphammer
