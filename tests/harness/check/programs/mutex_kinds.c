// Each kind of POSIX mutex, and the spin lock, gives the results that its manual page promises.
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <time.h>

static pthread_mutex_t normal = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t recursive_by_initializer = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t recursive;
static pthread_mutex_t checked;
static pthread_spinlock_t spin;

static void Initialize(pthread_mutex_t* mutex, int kind) {
  pthread_mutexattr_t attributes;
  assert(pthread_mutexattr_init(&attributes) == 0);
  assert(pthread_mutexattr_settype(&attributes, kind) == 0);
  assert(pthread_mutex_init(mutex, &attributes) == 0);
  assert(pthread_mutexattr_destroy(&attributes) == 0);
}

// The main thread holds every lock meanwhile.
static void* Contend(void* unused) {
  const struct timespec past = {0, 0};
  const struct timespec invalid = {0, 1000000000};
  assert(pthread_mutex_trylock(&normal) == EBUSY);
  assert(pthread_mutex_timedlock(&normal, &past) == ETIMEDOUT);
  assert(pthread_mutex_clocklock(&normal, CLOCK_MONOTONIC, &past) == ETIMEDOUT);
  assert(pthread_mutex_timedlock(&normal, &invalid) == EINVAL);
  assert(pthread_mutex_trylock(&recursive) == EBUSY);
  assert(pthread_mutex_unlock(&recursive) == EPERM);
  assert(pthread_mutex_unlock(&checked) == EPERM);
  assert(pthread_spin_trylock(&spin) == EBUSY);
  return unused;
}

int main(void) {
  Initialize(&recursive, PTHREAD_MUTEX_RECURSIVE);
  Initialize(&checked, PTHREAD_MUTEX_ERRORCHECK);
  assert(pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE) == 0);

  // A free mutex is taken even if the deadline has passed.
  const struct timespec past = {0, 0};
  assert(pthread_mutex_timedlock(&normal, &past) == 0);
  assert(pthread_mutex_trylock(&normal) == EBUSY);

  for (int i = 0; i < 2; ++i) assert(pthread_mutex_lock(&recursive_by_initializer) == 0);
  for (int i = 0; i < 2; ++i) assert(pthread_mutex_unlock(&recursive_by_initializer) == 0);
  assert(pthread_mutex_lock(&recursive) == 0);
  assert(pthread_mutex_trylock(&recursive) == 0);
  assert(pthread_mutex_unlock(&recursive) == 0);

  assert(pthread_mutex_unlock(&checked) == EPERM);
  assert(pthread_mutex_lock(&checked) == 0);
  assert(pthread_mutex_lock(&checked) == EDEADLK);
  assert(pthread_mutex_trylock(&checked) == EBUSY);
  assert(pthread_spin_lock(&spin) == 0);

  pthread_t thread;
  pthread_create(&thread, NULL, Contend, NULL);
  pthread_join(thread, NULL);

  assert(pthread_mutex_unlock(&normal) == 0);
  assert(pthread_mutex_unlock(&recursive) == 0);
  assert(pthread_mutex_unlock(&recursive) == EPERM);
  assert(pthread_mutex_unlock(&checked) == 0);
  assert(pthread_spin_unlock(&spin) == 0);
  assert(pthread_mutex_destroy(&recursive) == 0 && pthread_mutex_destroy(&checked) == 0);
  assert(pthread_spin_destroy(&spin) == 0);
  return 0;
}
