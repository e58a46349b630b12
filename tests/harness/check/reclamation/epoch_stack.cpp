// Free slots are on a stack without a tag. A released slot waits for two epochs before it is pushed again, so no thread
// that saw it on top can still be about to read its link or to swap it out.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace {
constexpr size_t kSlotBytes = 256, kMaxSlots = 256;
constexpr uint64_t kIdle = 0;

struct Retired {
  size_t slot;
  uint64_t epoch;
};
struct Thread {
  Thread* next;
  bool attached = true;
  std::atomic<uint64_t> pinned = kIdle;
  std::vector<Retired> limbo = {};
};
struct Pool {
  char* base;
  size_t slots;
  size_t links[kMaxSlots + 1] = {};  // Slots are numbered from 1.
  std::atomic<size_t> top = 0, used = 0;
  std::atomic<uint64_t> epoch = 1;
  std::atomic<Thread*> threads = nullptr;
  std::mutex membership = {};
};
Pool* pool;

void Pin(Thread& me) {
  // Whoever reads this store concludes that the thread's earlier pins are over, so it must be a release.
  me.pinned.store(pool->epoch.load(std::memory_order_relaxed), std::memory_order_release);
  std::atomic_thread_fence(std::memory_order_seq_cst);  // The pin precedes every read of the stack.
}
void Unpin(Thread& me) { me.pinned.store(kIdle, std::memory_order_release); }

void TryAdvance() {
  uint64_t epoch = pool->epoch.load(std::memory_order_relaxed);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  for (Thread* other = pool->threads.load(std::memory_order_acquire); other; other = other->next) {
    const uint64_t pinned = other->pinned.load(std::memory_order_acquire);
    if (pinned != kIdle && pinned != epoch) return;
  }
  pool->epoch.compare_exchange_strong(epoch, epoch + 1, std::memory_order_release, std::memory_order_relaxed);
}

void Collect(Thread& me) {
  TryAdvance();
  const uint64_t epoch = pool->epoch.load(std::memory_order_acquire);
  for (; !me.limbo.empty() && me.limbo.front().epoch + 2 <= epoch; me.limbo.erase(me.limbo.begin())) {
    const size_t slot = me.limbo.front().slot;
    pool->links[slot] = pool->top.load(std::memory_order_relaxed);
    while (!pool->top.compare_exchange_weak(pool->links[slot], slot, std::memory_order_release)) {
    }
  }
}
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  return pool = new Pool{static_cast<char*>(base), std::min(bytes / kSlotBytes, kMaxSlots)};
}

void* hh_attach(void*) {
  const std::lock_guard lock(pool->membership);
  Thread* const first = pool->threads.load(std::memory_order_relaxed);
  Thread* me = first;
  while (me && me->attached) me = me->next;
  if (!me) pool->threads.store(me = new Thread{first}, std::memory_order_release);
  me->attached = true;
  return me;
}

void* hh_allocate(void* thread, size_t bytes) {
  if (bytes > kSlotBytes) return nullptr;
  Thread& me = *static_cast<Thread*>(thread);
  Pin(me);
  size_t slot = pool->top.load(std::memory_order_acquire);
  while (slot != 0 && !pool->top.compare_exchange_weak(slot, pool->links[slot], std::memory_order_acquire)) {
  }
  Unpin(me);
  if (slot == 0) slot = pool->used.fetch_add(1, std::memory_order_relaxed) + 1;
  return slot <= pool->slots ? pool->base + (slot - 1) * kSlotBytes : nullptr;
}

void hh_release(void* thread, void* block, size_t) {
  Thread& me = *static_cast<Thread*>(thread);
  const size_t slot = (static_cast<char*>(block) - pool->base) / kSlotBytes + 1;
  std::atomic_thread_fence(std::memory_order_seq_cst);  // No thread that saw the slot on top has pinned a later epoch.
  me.limbo.push_back({slot, pool->epoch.load(std::memory_order_relaxed)});
  Collect(me);
}

void hh_detach(void* thread) {
  Thread& me = *static_cast<Thread*>(thread);
  for (; !me.limbo.empty(); std::this_thread::yield()) Collect(me);
  const std::lock_guard lock(pool->membership);
  me.attached = false;
}

void hh_destroy(void*) {
  for (Thread* next = pool->threads.load(std::memory_order_relaxed); next;) delete std::exchange(next, next->next);
  delete pool;
}
}
