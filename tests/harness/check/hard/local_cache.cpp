// Each thread keeps released slots in a thread_local cache, which a destructor hands back to a shared bitmap.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace {
constexpr size_t kSlot = 96, kCached = 20;

char* g_base;
std::atomic<uint64_t> g_free;
unsigned g_generation;

struct Cache {
  ~Cache() { flush(); }

  Cache& current() {
    if (generation != g_generation) slots.clear();
    generation = g_generation;
    return *this;
  }
  void flush() {
    uint64_t mask = 0;
    for (int slot : current().slots) mask |= uint64_t{1} << slot;
    slots.clear();
    g_free.fetch_or(mask, std::memory_order_release);
  }

  unsigned generation = 0;
  std::vector<int> slots;
};
thread_local Cache t_cache;
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  ++g_generation;
  g_free = ~uint64_t{0} >> (64 - std::min<size_t>(bytes / kSlot, 64));
  return g_base = static_cast<char*>(base);
}

void* hh_allocate(void*, size_t bytes) {
  if (bytes > kSlot) return nullptr;
  if (std::vector<int>& slots = t_cache.current().slots; !slots.empty()) {
    const int slot = slots.back();
    slots.pop_back();
    return g_base + slot * kSlot;
  }
  for (uint64_t seen = g_free.load(std::memory_order_relaxed); seen;) {
    if (g_free.compare_exchange_weak(seen, seen & (seen - 1), std::memory_order_acquire)) {
      return g_base + std::countr_zero(seen) * kSlot;
    }
  }
  return nullptr;
}

void hh_release(void*, void* block, size_t) {
  if (t_cache.current().slots.size() == kCached) t_cache.flush();
  t_cache.slots.push_back(static_cast<int>((static_cast<char*>(block) - g_base) / kSlot));
}
}
