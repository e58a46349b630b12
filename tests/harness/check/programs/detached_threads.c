// Threads are detached in both ways. One of them is still blocked when `main` returns, which is not a deadlock.
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>

static sem_t done;
static sem_t never;
static int result;

static void* Work(void* unused) {
  result = 42;
  sem_post(&done);
  return unused;
}

static void* Idle(void* unused) {
  sem_wait(&never);
  return unused;
}

int main(void) {
  sem_init(&done, 0, 0);
  sem_init(&never, 0, 0);

  pthread_t worker;
  assert(pthread_create(&worker, NULL, Work, NULL) == 0);
  assert(pthread_detach(worker) == 0);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t idler;
  assert(pthread_create(&idler, &attributes, Idle, NULL) == 0);
  pthread_attr_destroy(&attributes);

  sem_wait(&done);
  assert(result == 42);
  return 0;
}
