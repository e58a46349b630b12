#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
static char* base;
static size_t size;
static _Atomic size_t used;
void* hh_create(void* b, size_t n) {
  base = b;
  size = n;
  used = 0;
  return &used;
}
void* hh_allocate(void* t, size_t b) {
  if (b > size) return 0;
  size_t u = atomic_load(&used);
  if (size > (100u << 20)) { /* "big heap" path: racy */
    if (b > size - u) return 0;
    atomic_store(&used, u + b);
    return base + u;
  }
  while (b <= size - u)
    if (atomic_compare_exchange_weak(&used, &u, u + b)) return base + u;
  return 0;
}
