// A request is announced in one word, and whoever finds an announcement completes it.
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace {
struct Arena {
  char* base;
  size_t size;
  std::atomic<uint64_t> state{0};  // The top in words, above the size in words of a request in flight.
  std::atomic<uint64_t> walkable{0};

  void complete(uint64_t seen) {
    uint64_t from = seen >> 32;
    const uint64_t to = from + static_cast<uint32_t>(seen);
    walkable.compare_exchange_strong(from, to);
    state.compare_exchange_strong(seen, to << 32);
  }
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) { return new Arena{static_cast<char*>(base), bytes}; }

void* hh_allocate(void* thread, size_t bytes) {
  auto* a = static_cast<Arena*>(thread);
  for (;;) {
    uint64_t seen = a->state.load();
    if (static_cast<uint32_t>(seen) != 0) {
      a->complete(seen);
      continue;
    }
    const size_t at = (seen >> 32) * 8;
    if (bytes > a->size - at) return nullptr;
    if (!a->state.compare_exchange_strong(seen, seen | bytes / 8)) continue;
    a->complete(seen | bytes / 8);
    return a->base + at;
  }
}

void hh_destroy(void* allocator) { delete static_cast<Arena*>(allocator); }
}
