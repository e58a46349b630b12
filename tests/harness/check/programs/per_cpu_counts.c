// Threads count themselves in and out on a counter for their processor. They remember which counter they raised, since
// a thread may move to another processor at any time.
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>

enum { kCounters = 4 };

static atomic_int inside[kCounters];

static void* Visit(void* unused) {
  const int cpu = sched_getcpu();
  assert(cpu >= 0);
  atomic_fetch_add(&inside[cpu % kCounters], 1);
  assert(atomic_fetch_sub(&inside[cpu % kCounters], 1) > 0);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, Visit, NULL);
  Visit(NULL);
  pthread_join(thread, NULL);
  for (int i = 0; i < kCounters; ++i) assert(atomic_load(&inside[i]) == 0);
  return 0;
}
