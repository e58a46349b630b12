// Each attempt takes a new epoch, and gives up if a later one has begun. No state ever repeats.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>

namespace {
struct Arena {
  char* base;
  size_t size;
  std::atomic<size_t> top{0};
  std::atomic<uint64_t> epoch{0};
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) { return new Arena{static_cast<char*>(base), bytes}; }

void* hh_allocate(void* thread, size_t bytes) {
  auto* a = static_cast<Arena*>(thread);
  for (uint64_t tries = 0;; ++tries) {
    for (uint64_t i = 0; i < tries % 4; ++i) std::this_thread::yield();
    const uint64_t mine = a->epoch.fetch_add(1) + 1;
    size_t at = a->top.load();
    if (bytes > a->size - at) return nullptr;
    if (a->epoch.load() != mine) continue;
    if (a->top.compare_exchange_strong(at, at + bytes)) return a->base + at;
  }
}

void hh_destroy(void* allocator) { delete static_cast<Arena*>(allocator); }
}
