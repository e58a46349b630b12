// Free slots wait in Michael and Scott's queue, with counted links. Each slot is its own node, so an allocation takes
// the old dummy node, and one slot always stays behind as the new one.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace {
constexpr size_t kSlotBytes = 256, kMaxSlots = 256;

struct alignas(8) Link {
  uint32_t slot = 0;  // Slots are numbered from 1.
  uint32_t changes = 0;

  Link To(uint32_t other) const { return {other, changes + 1}; }
  bool operator==(const Link&) const = default;
};

struct Queue {
  void Enqueue(uint32_t slot) {
    // A stalled thread that reads this store must also see that the head and the tail have left the slot.
    links[slot].store(links[slot].load(std::memory_order_relaxed).To(0), std::memory_order_release);
    while (true) {
      const Link last = tail.load(std::memory_order_acquire);
      Link next = links[last.slot].load(std::memory_order_acquire);
      if (last != tail.load(std::memory_order_relaxed)) continue;
      if (next.slot != 0) {
        SwingTail(last, next.slot);  // The thread that linked it may have stalled.
      } else if (links[last.slot].compare_exchange_weak(next, next.To(slot), std::memory_order_release)) {
        return SwingTail(last, slot);
      }
    }
  }

  uint32_t Dequeue() {
    while (true) {
      Link first = head.load(std::memory_order_acquire);
      const Link last = tail.load(std::memory_order_acquire);
      const Link next = links[first.slot].load(std::memory_order_acquire);
      if (first != head.load(std::memory_order_relaxed)) continue;
      if (next.slot == 0) return 0;
      if (first.slot == last.slot) {
        SwingTail(last, next.slot);
        continue;
      }
      // The release keeps the next thread from reading an old link of the new dummy, or a tail that is behind it.
      if (head.compare_exchange_weak(first, first.To(next.slot), std::memory_order_release)) return first.slot;
    }
  }

  // A spurious failure does no harm, since every thread that finds the tail behind tries again.
  void SwingTail(Link last, uint32_t slot) {
    tail.compare_exchange_weak(last, last.To(slot), std::memory_order_release);
  }

  char* base;
  size_t slots;
  std::atomic<size_t> used = 1;
  std::atomic<Link> head = Link{1}, tail = Link{1};
  std::atomic<Link> links[kMaxSlots + 1] = {};
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  return new Queue{static_cast<char*>(base), std::min(bytes / kSlotBytes, kMaxSlots)};
}

void* hh_allocate(void* allocator, size_t bytes) {
  if (bytes > kSlotBytes) return nullptr;
  Queue& queue = *static_cast<Queue*>(allocator);
  size_t slot = queue.Dequeue();
  if (slot == 0) slot = queue.used.fetch_add(1, std::memory_order_relaxed) + 1;
  return slot <= queue.slots ? queue.base + (slot - 1) * kSlotBytes : nullptr;
}

void hh_release(void* allocator, void* block, size_t) {
  Queue& queue = *static_cast<Queue*>(allocator);
  queue.Enqueue(static_cast<uint32_t>((static_cast<char*>(block) - queue.base) / kSlotBytes + 1));
}

void hh_destroy(void* allocator) { delete static_cast<Queue*>(allocator); }
}
