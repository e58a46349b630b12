#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
static pthread_key_t key;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static char* base;
static size_t bytes;
static _Atomic size_t top;
static _Atomic int exits;
#define DEAD ((void*)1)
static void bye(void* v) {
  if (v != DEAD) exits++;
  pthread_setspecific(key, DEAD);
}
static void mk(void) { pthread_key_create(&key, bye); }
void* hh_create(void* b, size_t n) {
  pthread_once(&once, mk);
  base = b;
  bytes = n;
  top = 0;
  return &top;
}
void* hh_allocate(void* t, size_t n) {
  if (!pthread_getspecific(key)) pthread_setspecific(key, t);
  size_t at = top;
  do {
    if (n > bytes - at) return 0;
  } while (!atomic_compare_exchange_weak(&top, &at, at + n));
  return base + at;
}
