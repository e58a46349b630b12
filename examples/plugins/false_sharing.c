// A plugin built to cause false sharing. It packs all threads' blocks side by side, and lets each thread keep the last
// block of each size that it released, so threads go on writing to one cache line.
//
//   heaphammer run --workload scratch --threads 2 --backend
//   examples/plugins/false_sharing.c,examples/plugins/hoarding.cpp
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>

enum { kClasses = 64 };  // Class k holds blocks of 2^k bytes.

typedef struct Block {
  struct Block* next;
} Block;

typedef struct {
  pthread_mutex_t mutex;  // Guards the rest.
  char* top;
  char* end;
  Block* released[kClasses];
} Shared;

typedef struct {
  Shared* shared;
  Block* spare[kClasses];
} Thread;

static int ClassOf(size_t bytes) { return 64 - __builtin_clzll(bytes - 1); }

static void GiveBack(Shared* shared, int size_class, Block* block) {
  pthread_mutex_lock(&shared->mutex);
  block->next = shared->released[size_class];
  shared->released[size_class] = block;
  pthread_mutex_unlock(&shared->mutex);
}

void* hh_create(void* base, size_t bytes) {
  Shared* shared = calloc(1, sizeof *shared);
  pthread_mutex_init(&shared->mutex, NULL);
  shared->top = base;
  shared->end = shared->top + bytes;
  return shared;
}

void hh_destroy(void* allocator) { free(allocator); }

void* hh_attach(void* allocator) {
  Thread* thread = calloc(1, sizeof *thread);
  thread->shared = allocator;
  return thread;
}

void hh_detach(void* handle) {
  Thread* thread = handle;
  for (int size_class = 0; size_class < kClasses; ++size_class) {
    if (thread->spare[size_class] != NULL) GiveBack(thread->shared, size_class, thread->spare[size_class]);
  }
  free(thread);
}

void* hh_allocate(void* handle, size_t bytes) {
  Thread* thread = handle;
  const int size_class = ClassOf(bytes);
  if (size_class >= kClasses) return NULL;
  Block* block = thread->spare[size_class];
  thread->spare[size_class] = NULL;
  if (block != NULL) return block;

  Shared* shared = thread->shared;
  const size_t block_bytes = (size_t)1 << size_class;
  pthread_mutex_lock(&shared->mutex);
  block = shared->released[size_class];
  if (block != NULL) {
    shared->released[size_class] = block->next;
  } else if (block_bytes <= (size_t)(shared->end - shared->top)) {
    block = (Block*)shared->top;
    shared->top += block_bytes;
  }
  pthread_mutex_unlock(&shared->mutex);
  return block;
}

void hh_release(void* handle, void* block, size_t bytes) {
  Thread* thread = handle;
  const int size_class = ClassOf(bytes);
  if (thread->spare[size_class] != NULL) GiveBack(thread->shared, size_class, thread->spare[size_class]);
  thread->spare[size_class] = block;
}
