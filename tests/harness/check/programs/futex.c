// A futex compares and sleeps in one step, and reports its failures as its manual page says.
#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_uint word;
static int message;

static long Futex(void* address, int operation, unsigned value, const struct timespec* timeout) {
  return syscall(SYS_futex, address, operation, value, timeout, NULL, FUTEX_BITSET_MATCH_ANY);
}

static void* Send(void* unused) {
  message = 42;
  atomic_store_explicit(&word, 1, memory_order_release);
  const long woken = Futex(&word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL);
  assert(woken == 0 || woken == 1);
  return unused;
}

// Any wait may return 0 for no reason.
static void ExpectTimeout(int operation, struct timespec timeout) {
  assert(Futex(&word, operation, 0, &timeout) == 0 || errno == ETIMEDOUT);
}

int main(void) {
  const struct timespec invalid = {0, 1000000000};
  assert(Futex(&word, FUTEX_WAIT_PRIVATE, 1, NULL) == -1 && errno == EAGAIN);
  assert(Futex(&word, FUTEX_WAIT_PRIVATE, 0, &invalid) == -1 && errno == EINVAL);
  assert(Futex((char*)&word + 1, FUTEX_WAIT_PRIVATE, 0, NULL) == -1 && errno == EINVAL);
  assert(Futex(&word, FUTEX_WAKE, 1, NULL) == 0);
  ExpectTimeout(FUTEX_WAIT, (struct timespec){0, 1000});
  ExpectTimeout(FUTEX_WAIT_BITSET_PRIVATE, (struct timespec){0, 0});

  pthread_t sender;
  pthread_create(&sender, NULL, Send, NULL);
  while (atomic_load_explicit(&word, memory_order_acquire) == 0) {
    assert(Futex(&word, FUTEX_WAIT_PRIVATE, 0, NULL) == 0 || errno == EAGAIN);
  }
  assert(message == 42);
  pthread_join(sender, NULL);
  return 0;
}
