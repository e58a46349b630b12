// Equal slots, one bit each. A set bit means that the slot is available.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace {
constexpr size_t kSlot = 256, kMaxSlots = 16384;

struct Map {
  char* base;
  size_t words;
  std::unique_ptr<std::atomic<uint64_t>[]> available;
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  size_t slots = std::min(bytes / kSlot, kMaxSlots), words = (slots + 63) / 64;
  auto* m = new Map{static_cast<char*>(base), words, std::make_unique<std::atomic<uint64_t>[]>(words)};
  for (size_t w = 0; w < words; ++w) m->available[w].store(~uint64_t{0} >> (64 - std::min<size_t>(64, slots - w * 64)));
  return m;
}

void* hh_allocate(void* thread, size_t bytes) {
  auto* m = static_cast<Map*>(thread);
  if (bytes > kSlot) return nullptr;
  for (size_t w = 0; w < m->words; ++w) {
    uint64_t seen = m->available[w].load(std::memory_order_relaxed);
    while (seen) {
      int bit = std::countr_zero(seen);
      uint64_t mask = uint64_t{1} << bit;
      seen = m->available[w].fetch_and(~mask, std::memory_order_acquire);
      if (seen & mask) return m->base + (w * 64 + bit) * kSlot;
    }
  }
  return nullptr;
}

void hh_release(void* thread, void* block, size_t) {
  auto* m = static_cast<Map*>(thread);
  size_t slot = (static_cast<char*>(block) - m->base) / kSlot;
  m->available[slot / 64].fetch_or(uint64_t{1} << slot % 64, std::memory_order_relaxed);
}

void hh_destroy(void* allocator) { delete static_cast<Map*>(allocator); }
}
