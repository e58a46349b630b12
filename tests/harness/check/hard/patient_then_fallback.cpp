// Waits a long but bounded time for a shared buffer, and then does without it.
#include <atomic>
#include <cstddef>

namespace {
constexpr size_t kBuffer = 256;

struct Arena {
  char* base;
  size_t size;
  std::atomic<size_t> top{0};
  std::atomic<bool> busy{false};
  char* cursor = nullptr;
  size_t left = 0;

  char* claim(size_t bytes) {
    size_t at = top.load();
    do {
      if (bytes > size - at) return nullptr;
    } while (!top.compare_exchange_weak(at, at + bytes));
    return base + at;
  }
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) { return new Arena{static_cast<char*>(base), bytes}; }

void* hh_allocate(void* thread, size_t bytes) {
  auto* a = static_cast<Arena*>(thread);
  if (bytes > kBuffer) return a->claim(bytes);
  for (int tries = 0; a->busy.exchange(true); ++tries) {
    if (tries == 1000000) return a->claim(bytes);
  }
  if (bytes > a->left) a->left = (a->cursor = a->claim(kBuffer)) ? kBuffer : 0;
  char* block = nullptr;
  if (bytes <= a->left) block = a->cursor + (a->left -= bytes);
  a->busy.store(false);
  return block;
}

void hh_destroy(void* allocator) { delete static_cast<Arena*>(allocator); }
}
