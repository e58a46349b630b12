/* A flag for each slot of a region of at least 8 MiB. Each step of the scan reads the same limit again. */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

enum { kSlot = 512, kSlots = 16384 };

struct table {
  char* base;
  atomic_size_t limit;
  atomic_size_t hint;
  atomic_bool used[kSlots];
};

void* hh_create(void* base, size_t bytes) {
  if (bytes < (size_t)kSlot * kSlots) return NULL;
  struct table* t = calloc(1, sizeof *t);
  t->base = base;
  atomic_init(&t->limit, kSlots);
  return t;
}

void* hh_allocate(void* thread, size_t bytes) {
  struct table* t = thread;
  if (bytes > kSlot) return NULL;
  const size_t start = atomic_load(&t->hint);
  for (size_t k = 0; k < atomic_load_explicit(&t->limit, memory_order_relaxed); ++k) {
    const size_t i = (start + k) % kSlots;
    if (atomic_load_explicit(&t->used[i], memory_order_relaxed)) continue;
    if (atomic_exchange_explicit(&t->used[i], true, memory_order_relaxed)) continue;
    atomic_thread_fence(memory_order_acquire);
    atomic_store(&t->hint, i + 1);
    return t->base + i * kSlot;
  }
  return NULL;
}

void hh_release(void* thread, void* block, size_t bytes) {
  struct table* t = thread;
  (void)bytes;
  __sync_synchronize();
  __atomic_store_n((bool*)&t->used[((char*)block - t->base) / kSlot], false, __ATOMIC_RELAXED);
}

void hh_destroy(void* allocator) { free(allocator); }
