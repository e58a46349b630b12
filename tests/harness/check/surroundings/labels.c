#include <stdatomic.h>
#include <stddef.h>
static _Atomic size_t top;
static char* base;
static size_t size;
static inline size_t load(_Atomic size_t* p) { return atomic_load(p); }
static inline void store(_Atomic size_t* p, size_t v) { atomic_store(p, v); }
void* hh_create(void* b, size_t n) {
  base = b;
  size = n;
  top = 0;
  return b;
}
void* hh_allocate(void* t, size_t n) {
  size_t at = load(&top);
  if (n > size - at) return 0;
  store(&top, at + n);
  return base + at;
}
size_t unused_api(void) { return size; }
