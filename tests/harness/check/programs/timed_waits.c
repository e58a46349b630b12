// A timed wait ends when it is woken or when its own clock reaches the deadline, and holds the mutex again either way.
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <time.h>

enum { kMillisecondNs = 1000000, kSecondNs = 1000000000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static int ready;

static int64_t NowNs(clockid_t clock) {
  struct timespec now;
  assert(clock_gettime(clock, &now) == 0);
  return (int64_t)now.tv_sec * kSecondNs + now.tv_nsec;
}

// Returns whether the time ran out.
static int AwaitReady(clockid_t clock) {
  const int64_t deadline_ns = NowNs(clock) + 2 * kMillisecondNs;
  const struct timespec deadline = {deadline_ns / kSecondNs, deadline_ns % kSecondNs};
  int result = 0;
  while (!ready && result == 0) result = pthread_cond_timedwait(&changed, &mutex, &deadline);
  assert(result == 0 || (result == ETIMEDOUT && NowNs(clock) >= deadline_ns));
  assert(pthread_mutex_trylock(&mutex) == EBUSY);
  return result == ETIMEDOUT;
}

static void* Signal(void* unused) {
  pthread_mutex_lock(&mutex);
  ready = 1;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return unused;
}

int main(void) {
  const int64_t start_ns = NowNs(CLOCK_MONOTONIC);
  assert(nanosleep(&(struct timespec){0, kMillisecondNs}, NULL) == 0);
  assert(NowNs(CLOCK_MONOTONIC) - start_ns >= kMillisecondNs);
  assert(nanosleep(&(struct timespec){0, kSecondNs}, NULL) == -1 && errno == EINVAL);

  pthread_mutex_lock(&mutex);
  pthread_cond_init(&changed, NULL);
  assert(AwaitReady(CLOCK_REALTIME));
  assert(pthread_cond_timedwait(&changed, &mutex, &(struct timespec){0, kSecondNs}) == EINVAL);
  pthread_cond_destroy(&changed);

  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  assert(pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC) == 0);
  pthread_cond_init(&changed, &attributes);
  pthread_condattr_destroy(&attributes);
  pthread_t thread;
  pthread_create(&thread, NULL, Signal, NULL);
  const int timed_out = AwaitReady(CLOCK_MONOTONIC);
  assert(timed_out || ready);
  pthread_mutex_unlock(&mutex);
  pthread_join(thread, NULL);
  return 0;
}
