// Eight POSIX threads each fill in a part, and the last one to finish adds up the parts.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

enum { kThreads = 8 };

static int parts[kThreads];
static int total;
static atomic_int finished;

static void* Run(void* part) {
  *(int*)part = 1;
  if (atomic_fetch_add_explicit(&finished, 1, memory_order_acq_rel) == kThreads - 1) {
    for (int i = 0; i < kThreads; ++i) total += parts[i];
  }
  return part;
}

int main(void) {
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) assert(pthread_create(&threads[i], NULL, Run, &parts[i]) == 0);
  for (int i = 0; i < kThreads; ++i) {
    void* result = NULL;
    assert(pthread_join(threads[i], &result) == 0 && result == &parts[i]);
  }
  assert(total == kThreads);
  return 0;
}
