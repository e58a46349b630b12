// Each thread keeps the blocks that it releases in a Chase-Lev deque, and steals from the others when its own is empty.
// A deque outlives its owner, and has room for every slot.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

namespace {
constexpr size_t kSlotBytes = 256, kMaxSlots = 64;

struct Deque {
  void Push(void* block) {
    const int64_t end = bottom.load(std::memory_order_relaxed);
    blocks[end % kMaxSlots].store(block, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_release);  // This covers the stores to bottom in Take as well.
    bottom.store(end + 1, std::memory_order_relaxed);
  }

  void* Take() {
    const int64_t last = bottom.load(std::memory_order_relaxed) - 1;
    bottom.store(last, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_seq_cst);  // The owner's claim precedes its look at the thieves'.
    int64_t first = top.load(std::memory_order_relaxed);
    if (first < last) return blocks[last % kMaxSlots].load(std::memory_order_relaxed);
    const bool won = first == last && top.compare_exchange_strong(first, first + 1, std::memory_order_relaxed);
    bottom.store(last + 1, std::memory_order_relaxed);
    return won ? blocks[last % kMaxSlots].load(std::memory_order_relaxed) : nullptr;
  }

  void* Steal() {
    while (true) {
      int64_t first = top.load(std::memory_order_relaxed);
      std::atomic_thread_fence(std::memory_order_seq_cst);  // A thief sees any claim that missed the earlier thefts.
      if (first >= bottom.load(std::memory_order_acquire)) return nullptr;
      void* const block = blocks[first % kMaxSlots].load(std::memory_order_relaxed);
      // The owner fills this cell again only once it has a block that was stolen by this CAS or a later one.
      if (top.compare_exchange_weak(first, first + 1, std::memory_order_acq_rel)) return block;
    }
  }

  Deque* next;
  bool owned = true;
  std::atomic<int64_t> top = 0, bottom = 0;
  std::atomic<void*> blocks[kMaxSlots] = {};
};

struct Pool {
  char* base;
  size_t slots;
  std::atomic<size_t> used = 0;
  std::atomic<Deque*> deques = nullptr;
  std::mutex membership = {};
};
Pool* pool;
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  return pool = new Pool{static_cast<char*>(base), std::min(bytes / kSlotBytes, kMaxSlots)};
}

void* hh_attach(void*) {
  const std::lock_guard lock(pool->membership);
  Deque* const first = pool->deques.load(std::memory_order_relaxed);
  Deque* mine = first;
  while (mine && mine->owned) mine = mine->next;
  if (!mine) pool->deques.store(mine = new Deque{first}, std::memory_order_release);
  mine->owned = true;
  std::atomic_thread_fence(std::memory_order_release);  // Its stores to bottom pass on what earlier owners pushed.
  return mine;
}

void* hh_allocate(void* thread, size_t bytes) {
  if (bytes > kSlotBytes) return nullptr;
  if (void* const block = static_cast<Deque*>(thread)->Take()) return block;
  for (Deque* victim = pool->deques.load(std::memory_order_acquire); victim; victim = victim->next) {
    if (void* const block = victim == thread ? nullptr : victim->Steal()) return block;
  }
  const size_t slot = pool->used.fetch_add(1, std::memory_order_relaxed);
  return slot < pool->slots ? pool->base + slot * kSlotBytes : nullptr;
}

void hh_release(void* thread, void* block, size_t) { static_cast<Deque*>(thread)->Push(block); }

void hh_detach(void* thread) {
  const std::lock_guard lock(pool->membership);
  static_cast<Deque*>(thread)->owned = false;
}

void hh_destroy(void*) {
  for (Deque* deque = pool->deques.load(std::memory_order_relaxed); deque;) delete std::exchange(deque, deque->next);
  delete pool;
}
}
