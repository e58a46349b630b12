// Free slots wait in a bounded ring in the style of Dmitry Vyukov's. A cell's sequence number says whose turn it is: it
// equals a position when the cell may be filled for that position, and is one more when the cell may be emptied.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>

namespace {
constexpr size_t kSlotBytes = 512, kSlots = 8;

struct Cell {
  std::atomic<uint64_t> sequence;
  void* block;
};
struct Ring {
  Cell cells[kSlots];
  std::atomic<uint64_t> head = 0, tail = kSlots;
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  if (bytes < kSlots * kSlotBytes) return nullptr;
  auto* const ring = new Ring;
  for (size_t slot = 0; slot < kSlots; ++slot) {
    ring->cells[slot].block = static_cast<char*>(base) + slot * kSlotBytes;
    ring->cells[slot].sequence.store(slot + 1, std::memory_order_relaxed);
  }
  return ring;
}

void* hh_allocate(void* allocator, size_t bytes) {
  if (bytes > kSlotBytes) return nullptr;
  Ring& ring = *static_cast<Ring*>(allocator);
  while (true) {
    const uint64_t position = ring.head.load(std::memory_order_relaxed);
    Cell& cell = ring.cells[position % kSlots];
    const uint64_t sequence = cell.sequence.load(std::memory_order_acquire);
    if (sequence <= position) return nullptr;
    if (sequence > position + 1) continue;
    uint64_t seen = position;
    if (!ring.head.compare_exchange_weak(seen, position + 1, std::memory_order_relaxed)) continue;
    void* const block = cell.block;
    cell.sequence.store(position + kSlots, std::memory_order_release);
    return block;
  }
}

void hh_release(void* allocator, void* block, size_t) {
  Ring& ring = *static_cast<Ring*>(allocator);
  while (true) {
    uint64_t position = ring.tail.load(std::memory_order_relaxed);
    Cell& cell = ring.cells[position % kSlots];
    const uint64_t sequence = cell.sequence.load(std::memory_order_acquire);
    // The ring has a cell for every slot. It looks full only while another thread has yet to empty a cell it claimed.
    if (sequence < position) std::this_thread::yield();
    if (sequence != position) continue;
    if (!ring.tail.compare_exchange_weak(position, position + 1, std::memory_order_relaxed)) continue;
    cell.block = block;
    cell.sequence.store(position + 1, std::memory_order_release);
    return;
  }
}

void hh_destroy(void* allocator) { delete static_cast<Ring*>(allocator); }
}
