// An example plugin: blocks of up to 64 bytes, from equal slots, with released slots kept on a lock-free stack.
//
//   heaphammer check examples/plugins/slot_stack.cpp
//
// A plugin needs no header of heaphammer's. It exports some of the six functions at the bottom; docs/plugins.md has
// the whole contract.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace {

constexpr std::size_t kSlotBytes = 64;
constexpr std::size_t kMaxSlots = std::size_t{1} << 22;

// The top of the stack. Slots are numbered from 1, so that 0 can mean none.
struct alignas(8) Head {
  std::uint32_t slot = 0;
  // Raised by every pop. Without it, a thread that stalled before its CAS could find the same slot on top again, and
  // install a link that is no longer true: the ABA problem.
  std::uint32_t pops = 0;
};

class SlotStack {
 public:
  // The region's contents are unspecified. State may live in it, in statics or, as here, in memory from new.
  SlotStack(void* base, std::size_t bytes)
      : base_(static_cast<std::byte*>(base)), slots_(std::min(bytes / kSlotBytes, kMaxSlots)), links_(slots_ + 1) {}

  void* Allocate(std::size_t bytes) {
    // Null is always a legal answer. Compare before computing: `bytes` can be as large as 2^64 - 8.
    if (bytes > kSlotBytes) return nullptr;

    // Acquire pairs with the release below, so the last owner's writes to the slot happen before the next owner's.
    Head head = head_.load(std::memory_order_acquire);
    while (head.slot != 0) {
      const Head rest = {links_[head.slot].load(std::memory_order_relaxed), head.pops};
      if (head_.compare_exchange_weak(head, rest, std::memory_order_acquire)) return AddressOf(head.slot);
    }

    // Relaxed: a slot that was never used has no past to be ordered after.
    const std::size_t slot = used_.fetch_add(1, std::memory_order_relaxed) + 1;
    return slot <= slots_ ? AddressOf(slot) : nullptr;
  }

  void Release(void* block) {
    const auto slot = static_cast<std::uint32_t>((static_cast<std::byte*>(block) - base_) / kSlotBytes + 1);
    Head head = head_.load(std::memory_order_relaxed);
    do {
      links_[slot].store(head.slot, std::memory_order_relaxed);
    } while (!head_.compare_exchange_weak(head, {slot, head.pops}, std::memory_order_release));
  }

 private:
  void* AddressOf(std::size_t slot) const { return base_ + (slot - 1) * kSlotBytes; }

  std::byte* const base_;
  const std::size_t slots_;
  // Outside the slots: a stalled thread may read the link of a slot that another thread has taken and is writing to.
  std::vector<std::atomic<std::uint32_t>> links_;
  std::atomic<Head> head_;
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace

extern "C" {

// Required. Runs alone.
void* hh_create(void* base, std::size_t bytes) { return new SlotStack(base, bytes); }

// Required. There is no hh_attach here, so `thread` is what hh_create returned. To keep state for each thread, export
// hh_attach and hh_detach.
void* hh_allocate(void* thread, std::size_t bytes) { return static_cast<SlotStack*>(thread)->Allocate(bytes); }

// Optional. Any thread may release any block; it is told the size that was asked for.

// Optional. Runs alone.
void hh_destroy(void* allocator) { delete static_cast<SlotStack*>(allocator); }
}

void hh_release(void* thread, void* block, std::size_t /*bytes*/) { static_cast<SlotStack*>(thread)->Release(block); }
