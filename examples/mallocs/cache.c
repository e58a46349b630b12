// Small blocks. Each thread caches some of each size class, and trades them in batches with a locked central list.
#include <pthread.h>

#include "internal.h"

enum { kBatch = 4, kCacheLimit = 2 * kBatch };

typedef struct Link {
  struct Link* next;
} Link;

typedef struct {
  Link* head;
  int length;
} List;

typedef struct {
  pthread_mutex_t lock;  // Guards the other fields. No thread holds two of these, except to fork.
  List spare;
  char* unused;  // The part of the latest span that has not been cut into blocks.
  size_t unused_bytes;
} Central;

static Central centrals[kClasses];
static pthread_key_t exit_key;

static _Thread_local List cache[kClasses];
static _Thread_local enum { kUnseen, kCaching, kExited } thread_state;

static void push(List* list, Link* block) {
  block->next = list->head;
  list->head = block;
  ++list->length;
}

static Link* pop(List* list) {
  Link* const block = list->head;
  list->head = block->next;
  --list->length;
  return block;
}

// The caller holds the lock.
static Link* take_central(Central* central, size_t block_bytes) {
  if (central->spare.head) return pop(&central->spare);
  if (central->unused_bytes == 0) {
    central->unused = map_span(kSpanBytes - block_bytes, block_bytes, block_bytes);
    if (!central->unused) return NULL;
    central->unused_bytes = kSpanBytes - block_bytes;
  }
  central->unused_bytes -= block_bytes;
  return (Link*)(central->unused + central->unused_bytes);
}

static void refill(int size_class, int count) {
  Central* const central = &centrals[size_class];
  pthread_mutex_lock(&central->lock);
  for (; count > 0; --count) {
    Link* const block = take_central(central, (size_t)kSmallestBytes << size_class);
    if (!block) break;
    push(&cache[size_class], block);
  }
  pthread_mutex_unlock(&central->lock);
}

static void flush(int size_class, int keep) {
  if (cache[size_class].length <= keep) return;
  Central* const central = &centrals[size_class];
  pthread_mutex_lock(&central->lock);
  while (cache[size_class].length > keep) push(&central->spare, pop(&cache[size_class]));
  pthread_mutex_unlock(&central->lock);
}

// Other destructors may run after this one and still allocate, so the thread goes on without a cache.
static void on_thread_exit(void* unused) {
  (void)unused;
  thread_state = kExited;
  for (int size_class = 0; size_class < kClasses; ++size_class) flush(size_class, 0);
}

static int may_cache(void) {
  if (thread_state == kUnseen && pthread_setspecific(exit_key, cache) == 0) thread_state = kCaching;
  return thread_state == kCaching;
}

void* take_small(int size_class) {
  if (!cache[size_class].head) refill(size_class, may_cache() ? kBatch : 1);
  return cache[size_class].head ? pop(&cache[size_class]) : NULL;
}

void give_small(int size_class, void* block) {
  push(&cache[size_class], block);
  if (!may_cache()) {
    flush(size_class, 0);
  } else if (cache[size_class].length > kCacheLimit) {
    flush(size_class, kBatch);
  }
}

// Every lock is held across a fork, so that the child gets whole lists and no lock of a thread that it lacks.
static void lock_all(void) {
  for (int size_class = 0; size_class < kClasses; ++size_class) pthread_mutex_lock(&centrals[size_class].lock);
}

static void unlock_all(void) {
  for (int size_class = 0; size_class < kClasses; ++size_class) pthread_mutex_unlock(&centrals[size_class].lock);
}

__attribute__((constructor)) static void start(void) {
  for (int size_class = 0; size_class < kClasses; ++size_class) pthread_mutex_init(&centrals[size_class].lock, NULL);
  pthread_key_create(&exit_key, on_thread_exit);
  pthread_atfork(lock_all, unlock_all, unlock_all);
}
