// Keeps the last few released slots out of use, by design.
#include <cstddef>
#include <deque>
#include <mutex>

namespace {
constexpr size_t kSlot = 256, kQuarantined = 3;

struct Heap {
  char* top;
  char* end;
  std::recursive_mutex mutex{};
  std::deque<void*> released{};
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  return new Heap{static_cast<char*>(base), static_cast<char*>(base) + bytes};
}

void* hh_allocate(void* thread, size_t bytes) {
  auto* h = static_cast<Heap*>(thread);
  if (bytes > kSlot) return nullptr;
  const std::lock_guard hold(h->mutex);
  if (h->released.size() <= kQuarantined) return h->top == h->end ? nullptr : (h->top += kSlot) - kSlot;
  const std::lock_guard again(h->mutex);
  void* block = h->released.front();
  h->released.pop_front();
  return block;
}

void hh_release(void* thread, void* block, size_t) {
  auto* h = static_cast<Heap*>(thread);
  const std::lock_guard hold(h->mutex);
  h->released.push_back(block);
}

void hh_destroy(void* allocator) { delete static_cast<Heap*>(allocator); }
}
