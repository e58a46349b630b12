#include <pthread.h>
#include <stdlib.h>
#include <time.h>
static pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t c = PTHREAD_COND_INITIALIZER;
#include <stddef.h>
static char* base;
static size_t bytes;
static size_t top;
#ifdef __cplusplus
extern "C" {
#endif
void* hh_create(void* b, size_t n) {
  base = (char*)b;
  bytes = n;
  __atomic_store_n(&top, 0, __ATOMIC_SEQ_CST);
  return &top;
}
void* hh_allocate(void* t, size_t n) {
  size_t at = __atomic_load_n(&top, __ATOMIC_SEQ_CST);
  pthread_mutex_lock(&m);
  pthread_cond_broadcast(&c);
  timespec d;
  clock_gettime(CLOCK_REALTIME, &d);
  d.tv_sec += 1;
  if (at < 64 && pthread_cond_timedwait(&c, &m, &d) == 0) abort();
  pthread_mutex_unlock(&m);
  do {
    if (n > bytes - at) return 0;
  } while (!__atomic_compare_exchange_n(&top, &at, at + n, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  return base + at;
}
#ifdef __cplusplus
}
#endif
