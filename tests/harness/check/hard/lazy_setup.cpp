// Sets itself up in its first allocation, exactly once.
#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>

namespace {
struct Arena {
  char* base;
  size_t size;
  std::atomic<size_t> top{0};
  std::once_flag once{};
  size_t limit = 0;
};

size_t limit_by_call_once(Arena* a) {
  std::call_once(a->once, [a] { a->limit = a->size; });
  return a->limit;
}

[[maybe_unused]] size_t limit_by_static(Arena* a) {
  static const std::map<int, size_t> reserves = {{0, 64}, {1, 128}};
  return a->size - reserves.at(0);
}
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) { return new Arena{static_cast<char*>(base), bytes}; }

void* hh_allocate(void* thread, size_t bytes) {
  auto* a = static_cast<Arena*>(thread);
  const size_t limit = limit_by_call_once(a);
  size_t at = a->top.load();
  do {
    if (bytes > limit - at) return nullptr;
  } while (!a->top.compare_exchange_weak(at, at + bytes));
  return a->base + at;
}

void hh_destroy(void* allocator) { delete static_cast<Arena*>(allocator); }
}
