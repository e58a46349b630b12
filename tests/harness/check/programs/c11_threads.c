// Two C11 threads use a once flag, a key, a mutex and a condition, and end with results in both ways that C11 offers.
#include <assert.h>
#include <stdatomic.h>
#include <stddef.h>
#include <threads.h>

static once_flag once = ONCE_FLAG_INIT;
static tss_t key;
static mtx_t mutex;
static cnd_t changed;
static int arrived;
static atomic_int destroyed;

static void Destroy(void* value) { atomic_fetch_add_explicit(&destroyed, *(int*)value, memory_order_relaxed); }
static void MakeKey(void) { assert(tss_create(&key, Destroy) == thrd_success); }

static int Run(void* argument) {
  call_once(&once, MakeKey);
  assert(tss_get(key) == NULL);
  assert(tss_set(key, argument) == thrd_success);
  mtx_lock(&mutex);
  ++arrived;
  cnd_signal(&changed);
  mtx_unlock(&mutex);
  const int number = *(int*)tss_get(key);
  if (number == 1) thrd_exit(-1);
  return number;
}

int main(void) {
  assert(mtx_init(&mutex, mtx_plain) == thrd_success);
  assert(cnd_init(&changed) == thrd_success);
  int numbers[2] = {1, 2};
  thrd_t threads[2];
  for (int i = 0; i < 2; ++i) assert(thrd_create(&threads[i], Run, &numbers[i]) == thrd_success);
  assert(!thrd_equal(threads[0], threads[1]) && !thrd_equal(threads[0], thrd_current()));

  mtx_lock(&mutex);
  while (arrived < 2) cnd_wait(&changed, &mutex);
  mtx_unlock(&mutex);

  int results[2];
  for (int i = 0; i < 2; ++i) assert(thrd_join(threads[i], &results[i]) == thrd_success);
  assert(results[0] == -1 && results[1] == 2);
  assert(atomic_load_explicit(&destroyed, memory_order_relaxed) == 3);
  tss_delete(key);
  cnd_destroy(&changed);
  mtx_destroy(&mutex);
  return 0;
}
