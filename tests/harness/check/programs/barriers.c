// A POSIX barrier can be used again. Each round orders all threads, and picks exactly one of them as the serial thread.
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stddef.h>

enum { kRounds = 2 };

static pthread_barrier_t barrier;
static int arrived[kRounds][2];
static int serial[kRounds];

static void* Run(void* argument) {
  const int self = argument != NULL;
  for (int round = 0; round < kRounds; ++round) {
    arrived[round][self] = 1;
    const int result = pthread_barrier_wait(&barrier);
    assert(result == 0 || result == PTHREAD_BARRIER_SERIAL_THREAD);
    if (result != 0) ++serial[round];
    assert(arrived[round][1 - self]);
  }
  return NULL;
}

int main(void) {
  assert(pthread_barrier_init(&barrier, NULL, 0) == EINVAL);
  assert(pthread_barrier_init(&barrier, NULL, 2) == 0);
  pthread_t thread;
  pthread_create(&thread, NULL, Run, &barrier);
  Run(NULL);
  pthread_join(thread, NULL);
  for (int round = 0; round < kRounds; ++round) assert(serial[round] == 1);
  assert(pthread_barrier_destroy(&barrier) == 0);
  return 0;
}
