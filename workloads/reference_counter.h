#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace heaphammer {

// One thread's side of atomic reference counting. An object's count is 32 bits, `kCountOffset` bytes from its address.
//
// A count that is given up may stay *owed* for a while. What is owed is also the work list, so a chain of any length is
// released without recursion: `destroy(object)` calls Owe for each reference in the object, and then frees it.
template <std::ptrdiff_t kCountOffset>
class ReferenceCounter {
 public:
  using Count = std::uint32_t;

  static std::atomic_ref<Count> CountOf(void* object) {
    return std::atomic_ref(*reinterpret_cast<Count*>(static_cast<std::byte*>(object) + kCountOffset));
  }

  // Relaxed: the caller has a reference, so the count cannot reach zero meanwhile.
  static void Increment(void* object) {
    if (object != nullptr) CountOf(object).fetch_add(1, std::memory_order_relaxed);
  }

  // Taking the count that was just given up cancels both, as moving a smart pointer does.
  void Retain(void* object) {
    if (!owed_.empty() && owed_.back() == object) {
      owed_.pop_back();
    } else {
      Increment(object);
    }
  }

  void Owe(void* object) {
    if (object != nullptr) owed_.push_back(object);
  }

  // Gives up all that is owed.
  void Settle(auto destroy) {
    while (!owed_.empty()) {
      void* const object = owed_.back();
      owed_.pop_back();
      if (Decrement(object)) destroy(object);
    }
  }

  // Owe and Settle in one.
  void Release(void* object, auto destroy) {
    if (object != nullptr && Decrement(object)) destroy(object);
    Settle(destroy);
  }

 private:
  // Releases this thread's use of the object, and acquires the others' for whoever ends it.
  static bool Decrement(void* object) { return CountOf(object).fetch_sub(1, std::memory_order_acq_rel) == 1; }

  std::vector<void*> owed_;
};

}  // namespace heaphammer
