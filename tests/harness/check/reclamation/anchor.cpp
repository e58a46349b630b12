// Superblocks are each governed by one word, the anchor, as in Maged Michael's allocator. A thread first reserves a
// slot by lowering the anchor's count, and then pops one. A superblock whose count is above zero is either listed as
// partial, or in the hands of the one thread that is about to list it or to reserve from it.
#include <atomic>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>

namespace {
constexpr size_t kSlotBytes = 128, kSlots = 4, kSuperblocks = 8;

struct alignas(8) Anchor {
  uint16_t first = 0;
  uint16_t count = kSlots;  // These slots are free and not reserved.
  uint32_t tag = 0;
};

struct Superblock {
  // Returns whether any slots remain.
  bool Reserve() {
    Anchor old = anchor.load(std::memory_order_relaxed);
    while (true) {
      assert(old.count > 0);
      const Anchor reserved = {old.first, static_cast<uint16_t>(old.count - 1), old.tag};
      if (anchor.compare_exchange_weak(old, reserved, std::memory_order_relaxed)) return reserved.count > 0;
    }
  }

  size_t Pop() {
    Anchor old = anchor.load(std::memory_order_acquire);
    while (true) {
      const Anchor popped = {links[old.first].load(std::memory_order_relaxed), old.count, old.tag + 1};
      if (anchor.compare_exchange_weak(old, popped, std::memory_order_acquire)) return old.first;
    }
  }

  // Returns whether the superblock was full.
  bool Push(uint16_t slot) {
    Anchor old = anchor.load(std::memory_order_relaxed);
    while (true) {
      links[slot].store(old.first, std::memory_order_relaxed);
      const Anchor pushed = {slot, static_cast<uint16_t>(old.count + 1), old.tag};
      if (anchor.compare_exchange_weak(old, pushed, std::memory_order_release)) return old.count == 0;
    }
  }

  std::atomic<Anchor> anchor;
  std::atomic<uint16_t> links[kSlots] = {1, 2, 3, 0};
};

struct Heap {
  // The release lets the next thread that takes the superblock see a count above zero.
  void List(size_t index) { partial.fetch_or(1U << index, std::memory_order_release); }

  char* base;
  std::atomic<unsigned> partial = (1U << kSuperblocks) - 1;
  Superblock superblocks[kSuperblocks] = {};
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  return bytes < kSuperblocks * kSlots * kSlotBytes ? nullptr : new Heap{static_cast<char*>(base)};
}

void* hh_allocate(void* allocator, size_t bytes) {
  if (bytes > kSlotBytes) return nullptr;
  Heap& heap = *static_cast<Heap*>(allocator);
  for (unsigned listed = heap.partial.load(std::memory_order_relaxed); listed != 0;) {
    const size_t index = std::countr_zero(listed);
    listed = heap.partial.fetch_and(~(1U << index), std::memory_order_acquire);
    if ((listed >> index & 1) == 0) continue;
    if (heap.superblocks[index].Reserve()) heap.List(index);
    return heap.base + (index * kSlots + heap.superblocks[index].Pop()) * kSlotBytes;
  }
  return nullptr;
}

void hh_release(void* allocator, void* block, size_t) {
  Heap& heap = *static_cast<Heap*>(allocator);
  const size_t slot = (static_cast<char*>(block) - heap.base) / kSlotBytes;
  if (heap.superblocks[slot / kSlots].Push(slot % kSlots)) heap.List(slot / kSlots);
}

void hh_destroy(void* allocator) { delete static_cast<Heap*>(allocator); }
}
