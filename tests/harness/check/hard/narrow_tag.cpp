// Equal slots on one stack, whose head has a tag that every change raises. Links are outside the slots.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace {
constexpr size_t kSlot = 64, kMaxSlots = 512;
constexpr int kTagBits = 8;

struct Heap {
  char* base;
  size_t slots;
  std::atomic<size_t> fresh{0};
  std::atomic<uint64_t> head{0};
  std::atomic<uint32_t> next[kMaxSlots + 1]{};
};

uint64_t make_head(uint64_t old, uint32_t slot) { return ((old >> 32) + 1) % (uint64_t{1} << kTagBits) << 32 | slot; }
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  return new Heap{static_cast<char*>(base), std::min(bytes / kSlot, kMaxSlots)};
}

void* hh_allocate(void* thread, size_t bytes) {
  auto* h = static_cast<Heap*>(thread);
  if (bytes > kSlot) return nullptr;
  for (uint64_t seen = h->head.load(); const auto slot = static_cast<uint32_t>(seen);) {
    if (h->head.compare_exchange_weak(seen, make_head(seen, h->next[slot].load()))) return h->base + (slot - 1) * kSlot;
  }
  const size_t index = h->fresh.fetch_add(1);
  return index < h->slots ? h->base + index * kSlot : nullptr;
}

void hh_release(void* thread, void* block, size_t) {
  auto* h = static_cast<Heap*>(thread);
  const auto slot = static_cast<uint32_t>((static_cast<char*>(block) - h->base) / kSlot + 1);
  uint64_t seen = h->head.load();
  do {
    h->next[slot].store(static_cast<uint32_t>(seen));
  } while (!h->head.compare_exchange_weak(seen, make_head(seen, slot)));
}

void hh_destroy(void* allocator) { delete static_cast<Heap*>(allocator); }
}
