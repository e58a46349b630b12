// Pages of 64 KiB belong to the thread that carved them. Other threads return slots to the owner's inbox.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace {
constexpr size_t kPage = 65536, kSlot = 2048;

struct Slot {
  Slot* next;
};
struct Pool;
struct Owner {
  Pool* pool;
  Owner* sibling = nullptr;
  Slot* local = nullptr;
  std::atomic<Slot*> inbox{nullptr};
};
struct Pool {
  uintptr_t first, end;
  std::atomic<size_t> pages{0};
  std::mutex mutex{};  // Attach and detach may block: only allocate and release must not.
  Owner* owners = nullptr;
  std::atomic<Slot*> orphans{nullptr};
};

void push(std::atomic<Slot*>& list, Slot* s) {
  s->next = list.load(std::memory_order_relaxed);
  while (!list.compare_exchange_weak(s->next, s, std::memory_order_acq_rel, std::memory_order_relaxed)) {
  }
}

Slot* const kClosed = reinterpret_cast<Slot*>(1);
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  const auto begin = reinterpret_cast<uintptr_t>(base);
  return new Pool{(begin + kPage - 1) & ~(kPage - 1), begin + bytes};
}

void* hh_attach(void* allocator) {
  auto* p = static_cast<Pool*>(allocator);
  const std::lock_guard hold(p->mutex);
  return p->owners = new Owner{p, p->owners};
}

void* hh_allocate(void* thread, size_t bytes) {
  auto* me = static_cast<Owner*>(thread);
  if (bytes > kSlot) return nullptr;
  if (!me->local) me->local = me->inbox.exchange(nullptr, std::memory_order_acquire);
  if (!me->local) me->local = me->pool->orphans.exchange(nullptr, std::memory_order_acquire);
  if (!me->local) {
    const uintptr_t page = me->pool->first + me->pool->pages.fetch_add(1) * kPage;
    if (page + kPage > me->pool->end) return nullptr;
    *reinterpret_cast<Owner**>(page) = me;
    for (size_t at = kSlot; at < kPage; at += kSlot)
      me->local = new (reinterpret_cast<void*>(page + at)) Slot{me->local};
  }
  Slot* s = me->local;
  me->local = s->next;
  return s;
}

void hh_release(void*, void* block, size_t) {
  Owner* owner = *reinterpret_cast<Owner**>(reinterpret_cast<uintptr_t>(block) & ~(kPage - 1));
  auto* s = static_cast<Slot*>(block);
  s->next = owner->inbox.load(std::memory_order_relaxed);
  do {
    if (s->next == kClosed) return push(owner->pool->orphans, s);
  } while (!owner->inbox.compare_exchange_weak(s->next, s, std::memory_order_release, std::memory_order_relaxed));
}

void hh_detach(void* thread) {
  auto* me = static_cast<Owner*>(thread);
  Slot* late = me->inbox.exchange(kClosed, std::memory_order_acquire);
  for (Slot* s : {late, me->local}) {
    for (Slot* next; s; s = next) next = s->next, push(me->pool->orphans, s);
  }
}

void hh_destroy(void* allocator) {
  auto* p = static_cast<Pool*>(allocator);
  for (Owner *o = p->owners, *next; o; o = next) next = o->sibling, delete o;
  delete p;
}
}
