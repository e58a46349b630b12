// A POSIX semaphore counts, reports its failures through errno, and orders a post before the wait that it ends.
#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <time.h>

static sem_t semaphore;
static int message;

static void* Send(void* unused) {
  message = 42;
  assert(sem_post(&semaphore) == 0);
  return unused;
}

int main(void) {
  const struct timespec past = {0, 0};
  const struct timespec invalid = {0, -1};
  int count = 0;
  assert(sem_init(&semaphore, 0, SEM_VALUE_MAX + 1U) == -1 && errno == EINVAL);
  assert(sem_init(&semaphore, 0, SEM_VALUE_MAX) == 0);
  assert(sem_post(&semaphore) == -1 && errno == EOVERFLOW);
  assert(sem_destroy(&semaphore) == 0);

  assert(sem_init(&semaphore, 0, 2) == 0);
  assert(sem_getvalue(&semaphore, &count) == 0 && count == 2);
  assert(sem_trywait(&semaphore) == 0);
  assert(sem_timedwait(&semaphore, &past) == 0);
  assert(sem_trywait(&semaphore) == -1 && errno == EAGAIN);
  assert(sem_timedwait(&semaphore, &past) == -1 && errno == ETIMEDOUT);
  assert(sem_timedwait(&semaphore, &invalid) == -1 && errno == EINVAL);

  pthread_t sender;
  pthread_create(&sender, NULL, Send, NULL);
  assert(sem_wait(&semaphore) == 0 && message == 42);
  pthread_join(sender, NULL);
  assert(sem_getvalue(&semaphore, &count) == 0 && count == 0);
  assert(sem_destroy(&semaphore) == 0);
  return 0;
}
