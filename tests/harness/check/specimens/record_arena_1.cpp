// Arena of length-prefixed records. Everything below `walkable` has its prefix.
#include <atomic>
#include <cstddef>
#include <cstring>

namespace {
struct Arena {
  char* base;
  size_t size;
  std::atomic<size_t> reserved{0};
  std::atomic<size_t> walkable{0};
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) { return new Arena{static_cast<char*>(base), bytes}; }

void* hh_allocate(void* thread, size_t bytes) {
  auto* a = static_cast<Arena*>(thread);
  if (bytes > a->size) return nullptr;
  size_t total = bytes + sizeof(size_t);
  size_t at = a->reserved.load(std::memory_order_relaxed);
  do {
    if (total > a->size - at) return nullptr;
  } while (!a->reserved.compare_exchange_weak(at, at + total, std::memory_order_relaxed));
  std::memcpy(a->base + at, &bytes, sizeof bytes);
  size_t expected = at;
  while (!a->walkable.compare_exchange_weak(expected, at + total, std::memory_order_acq_rel)) expected = at;
  return a->base + at + sizeof(size_t);
}

void hh_destroy(void* allocator) { delete static_cast<Arena*>(allocator); }
}
