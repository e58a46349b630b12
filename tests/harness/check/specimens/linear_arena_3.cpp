// Linear arena that works on addresses instead of offsets.
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace {
struct Arena {
  std::atomic<uintptr_t> next;
  uintptr_t limit;
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  auto start = reinterpret_cast<uintptr_t>(base);
  return new Arena{start, start + bytes};
}

void* hh_allocate(void* thread, size_t bytes) {
  auto* a = static_cast<Arena*>(thread);
  uintptr_t block = a->next.load(std::memory_order_relaxed);
  for (;;) {
    uintptr_t after = block + bytes;
    if (after > a->limit) return nullptr;
    if (a->next.compare_exchange_weak(block, after, std::memory_order_relaxed)) return reinterpret_cast<void*>(block);
  }
}

void hh_destroy(void* allocator) { delete static_cast<Arena*>(allocator); }
}
