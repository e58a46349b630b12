// Each free slot has a node on a Treiber stack. Hazard pointers keep a popped node alive while others may read it.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

namespace {
constexpr size_t kSlotBytes = 256, kMaxSlots = 256;

struct Node {
  void* block;
  Node* next;
};
struct Thread {
  Thread* next;
  bool attached = true;
  std::atomic<Node*> hazard = nullptr;
  std::vector<Node*> retired = {};  // The record's next user inherits these.
};
struct Pool {
  char* base;
  size_t slots;
  std::atomic<size_t> used = 0;
  std::atomic<Node*> top = nullptr;
  std::atomic<Thread*> threads = nullptr;
  std::mutex membership = {};
};
Pool* pool;

Node* Protect(Thread& me) {
  Node* node = pool->top.load(std::memory_order_acquire);
  while (node) {
    // This store also ends the protection of the node before, so it must be a release.
    me.hazard.store(node, std::memory_order_release);
    std::atomic_thread_fence(std::memory_order_seq_cst);  // The hazard precedes the second look.
    Node* const published = std::exchange(node, pool->top.load(std::memory_order_acquire));
    if (node == published) break;
  }
  return node;
}

void Retire(Thread& me, Node* popped) {
  me.retired.push_back(popped);
  std::atomic_thread_fence(std::memory_order_seq_cst);  // The pop precedes the scan.
  std::erase_if(me.retired, [](Node* node) {
    for (Thread* other = pool->threads.load(std::memory_order_acquire); other; other = other->next) {
      if (other->hazard.load(std::memory_order_acquire) == node) return false;
    }
    delete node;
    return true;
  });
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
  Node* node = Protect(me);
  while (node && !pool->top.compare_exchange_weak(node, node->next, std::memory_order_relaxed)) node = Protect(me);
  me.hazard.store(nullptr, std::memory_order_release);
  if (!node) {
    const size_t slot = pool->used.fetch_add(1, std::memory_order_relaxed);
    return slot < pool->slots ? pool->base + slot * kSlotBytes : nullptr;
  }
  void* const block = node->block;
  Retire(me, node);
  return block;
}

void hh_release(void*, void* block, size_t) {
  Node* const node = new Node{block, pool->top.load(std::memory_order_relaxed)};
  while (!pool->top.compare_exchange_weak(node->next, node, std::memory_order_release)) {
  }
}

void hh_detach(void* thread) {
  const std::lock_guard lock(pool->membership);
  static_cast<Thread*>(thread)->attached = false;
}

void hh_destroy(void*) {
  for (Node* node = pool->top.load(std::memory_order_relaxed); node;) delete std::exchange(node, node->next);
  for (Thread* thread = pool->threads.load(std::memory_order_relaxed); thread;) {
    for (Node* node : thread->retired) delete node;
    delete std::exchange(thread, thread->next);
  }
  delete pool;
}
}
