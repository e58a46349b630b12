// Each thread allocates from a magazine of its own, and trades whole magazines with a depot. A thread takes the depot's
// whole list and puts back what it does not need, so the list needs no tag.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <utility>

namespace {
constexpr size_t kSlotBytes = 256, kMaxSlots = 64, kRounds = 2;

struct Magazine {
  Magazine* next = nullptr;
  size_t count = 0;
  void* rounds[kRounds] = {};
};

struct Depot {
  void Deposit(Magazine* first) {
    Magazine* last = first;
    while (last->next) last = last->next;
    last->next = stock.load(std::memory_order_relaxed);
    while (!stock.compare_exchange_weak(last->next, first, std::memory_order_release)) {
    }
  }

  Magazine* Withdraw() {
    Magazine* const first = stock.exchange(nullptr, std::memory_order_acquire);
    if (!first) return nullptr;
    if (Magazine* const rest = std::exchange(first->next, nullptr)) Deposit(rest);
    return first;
  }

  char* base;
  size_t slots;
  std::atomic<size_t> used = 0;
  std::atomic<Magazine*> stock = nullptr;  // None of these is empty.
};

struct Cache {
  Depot& depot;
  Magazine* loaded = new Magazine;
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  return new Depot{static_cast<char*>(base), std::min(bytes / kSlotBytes, kMaxSlots)};
}

void* hh_attach(void* allocator) { return new Cache{*static_cast<Depot*>(allocator)}; }

void* hh_allocate(void* thread, size_t bytes) {
  if (bytes > kSlotBytes) return nullptr;
  auto& [depot, loaded] = *static_cast<Cache*>(thread);
  if (loaded->count == 0) {
    Magazine* const stocked = depot.Withdraw();
    if (!stocked) {
      const size_t slot = depot.used.fetch_add(1, std::memory_order_relaxed);
      return slot < depot.slots ? depot.base + slot * kSlotBytes : nullptr;
    }
    delete std::exchange(loaded, stocked);
  }
  return loaded->rounds[--loaded->count];
}

void hh_release(void* thread, void* block, size_t) {
  auto& [depot, loaded] = *static_cast<Cache*>(thread);
  if (loaded->count == kRounds) depot.Deposit(std::exchange(loaded, new Magazine));
  loaded->rounds[loaded->count++] = block;
}

void hh_detach(void* thread) {
  auto* const cache = static_cast<Cache*>(thread);
  if (cache->loaded->count > 0) cache->depot.Deposit(std::exchange(cache->loaded, nullptr));
  delete cache->loaded;
  delete cache;
}

void hh_destroy(void* allocator) {
  auto* const depot = static_cast<Depot*>(allocator);
  for (Magazine* next = depot->stock.load(std::memory_order_relaxed); next;) delete std::exchange(next, next->next);
  delete depot;
}
}
