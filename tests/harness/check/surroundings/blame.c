#include <stdatomic.h>
#include <stddef.h>
static _Atomic size_t top;
static char* base;
static size_t size;
struct {
  _Alignas(8) int ready;
  int other;
} g;
void* hh_create(void* b, size_t n) {
  base = b;
  size = n;
  top = 0;
  g.ready = 0;
  return b;
}
void* hh_allocate(void* t, size_t n) {
  if (!g.ready) {
    g.ready = 1; /* the racing write */
    __asm__ volatile("" ::: "memory");
    g.other = 2; /* innocent */
  }
  if (n > 64) return 0;
  size_t at = atomic_fetch_add_explicit(&top, n, memory_order_relaxed);
  return at + n > size ? 0 : base + at;
}
