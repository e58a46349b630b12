// Readers share a POSIX read-write lock, and a writer has it alone.
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <time.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static const struct timespec kPast = {0, 0};
static int value;

static void* BesideReader(void* unused) {
  assert(pthread_rwlock_tryrdlock(&lock) == 0);
  assert(pthread_rwlock_unlock(&lock) == 0);
  assert(pthread_rwlock_trywrlock(&lock) == EBUSY);
  assert(pthread_rwlock_timedwrlock(&lock, &kPast) == ETIMEDOUT);
  return unused;
}

static void* BesideWriter(void* unused) {
  assert(pthread_rwlock_tryrdlock(&lock) == EBUSY);
  assert(pthread_rwlock_timedrdlock(&lock, &kPast) == ETIMEDOUT);
  return unused;
}

static void* Write(void* unused) {
  pthread_rwlock_wrlock(&lock);
  ++value;
  pthread_rwlock_unlock(&lock);
  return unused;
}

static void RunOnThread(void* (*function)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, NULL);
  pthread_join(thread, NULL);
}

int main(void) {
  for (int i = 0; i < 2; ++i) assert(pthread_rwlock_rdlock(&lock) == 0);
  assert(pthread_rwlock_unlock(&lock) == 0);
  RunOnThread(BesideReader);
  assert(pthread_rwlock_unlock(&lock) == 0);

  assert(pthread_rwlock_wrlock(&lock) == 0);
  assert(pthread_rwlock_wrlock(&lock) == EDEADLK);
  assert(pthread_rwlock_rdlock(&lock) == EDEADLK);
  RunOnThread(BesideWriter);
  assert(pthread_rwlock_unlock(&lock) == 0);

  pthread_t writer;
  pthread_create(&writer, NULL, Write, NULL);
  pthread_rwlock_rdlock(&lock);
  assert(value <= 1);
  pthread_rwlock_unlock(&lock);
  pthread_join(writer, NULL);
  assert(value == 1 && pthread_rwlock_destroy(&lock) == 0);
  return 0;
}
