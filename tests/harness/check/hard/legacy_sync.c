/* Buffers found through a POSIX key, cut from a top that the __sync built-ins move. */
#include <pthread.h>
#include <stdlib.h>

enum { kBuffer = 1024 };

struct arena {
  char* base;
  size_t size, top;
  pthread_key_t key;
};
struct buffer {
  char* cursor;
  size_t left;
};

static char* claim(struct arena* a, size_t bytes) {
  for (;;) {
    const size_t at = __sync_fetch_and_add(&a->top, 0);
    if (bytes > a->size - at) return NULL;
    if (__sync_bool_compare_and_swap(&a->top, at, at + bytes)) return a->base + at;
  }
}

void* hh_create(void* base, size_t bytes) {
  struct arena* a = malloc(sizeof *a);
  *a = (struct arena){.base = base, .size = bytes};
  pthread_key_create(&a->key, free);
  return a;
}

void* hh_allocate(void* thread, size_t bytes) {
  struct arena* a = thread;
  if (bytes > kBuffer) return claim(a, bytes);
  struct buffer* b = pthread_getspecific(a->key);
  if (!b) pthread_setspecific(a->key, b = calloc(1, sizeof *b));
  if (bytes > b->left) b->left = (b->cursor = claim(a, kBuffer)) ? kBuffer : 0;
  return bytes > b->left ? NULL : b->cursor + (b->left -= bytes);
}

void hh_destroy(void* allocator) { free(allocator); }
