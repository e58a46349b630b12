#include <stddef.h>
static char* base;
static size_t size, used;
void* hh_create(void* b, size_t n) {
  base = b;
  size = n;
  used = 0;
  return &used;
}
__attribute__((no_sanitize("thread"))) void* hh_allocate(void* t, size_t b) {
  if (b > size - used) return 0;
  char* p = base + used;
  used += b;
  return p;
}
