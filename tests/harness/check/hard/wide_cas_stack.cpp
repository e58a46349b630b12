// A stack with a 16-byte head and its links inside the blocks. The stale read of a link is marked as accepted.
#include <atomic>
#include <cstddef>
#include <cstdint>

#define UNCHECKED __attribute__((no_sanitize("thread")))

namespace {
constexpr size_t kSlot = 128;

struct Node {
  Node* next;
};
struct alignas(16) Head {
  Node* first;
  uint64_t tag;
};
struct Heap {
  char* base;
  size_t slots;
  std::atomic<size_t> fresh{0};
  std::atomic<Head> head{};
};

UNCHECKED Node* next_of(Node* node) { return std::atomic_ref(node->next).load(std::memory_order_relaxed); }
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) { return new Heap{static_cast<char*>(base), bytes / kSlot}; }

void* hh_allocate(void* thread, size_t bytes) {
  auto* h = static_cast<Heap*>(thread);
  if (bytes > kSlot) return nullptr;
  for (Head seen = h->head.load(); seen.first;) {
    if (h->head.compare_exchange_weak(seen, {next_of(seen.first), seen.tag + 1})) return seen.first;
  }
  const size_t index = h->fresh.fetch_add(1);
  return index < h->slots ? h->base + index * kSlot : nullptr;
}

void hh_release(void* thread, void* block, size_t) {
  auto* h = static_cast<Heap*>(thread);
  auto* node = static_cast<Node*>(block);
  Head seen = h->head.load();
  do {
    std::atomic_ref(node->next).store(seen.first, std::memory_order_relaxed);
  } while (!h->head.compare_exchange_weak(seen, {node, seen.tag}));
}

void hh_destroy(void* allocator) { delete static_cast<Heap*>(allocator); }
}
