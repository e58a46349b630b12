// Each thread has its own errno, which keeps its value while other threads run.
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int steps;

static void* Overflow(void* main_errno) {
  assert(&errno != main_errno);
  errno = 0;
  assert(strtol("99999999999999999999", NULL, 10) > 0);
  atomic_fetch_add(&steps, 1);
  assert(errno == ERANGE);
  return NULL;
}

int main(void) {
  sem_t empty;
  sem_init(&empty, 0, 0);
  pthread_t thread;
  pthread_create(&thread, NULL, Overflow, &errno);
  assert(sem_trywait(&empty) == -1);
  atomic_fetch_add(&steps, 1);
  assert(errno == EAGAIN);
  pthread_join(thread, NULL);
  return 0;
}
