// Threads that exist together have different ids. A later thread may get the id of one that was joined, and still
// starts with thread-local variables of its own.
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>

static _Thread_local int visits = 5;

static void* Run(void* id) {
  assert(visits++ == 5);
  assert(gettid() != getpid());
  *(pthread_t*)id = pthread_self();
  return NULL;
}

static pthread_t RunOneThread(void) {
  pthread_t thread;
  pthread_t seen;
  pthread_create(&thread, NULL, Run, &seen);
  assert(!pthread_equal(thread, pthread_self()));
  pthread_join(thread, NULL);
  assert(seen == thread);
  return thread;
}

int main(void) {
  assert(gettid() == getpid());
  const pthread_t first = RunOneThread();
  const pthread_t second = RunOneThread();
  assert(first != pthread_self() && second != pthread_self());
  assert(visits == 5);
  return 0;
}
