#include <atomic>
#include <cassert>
static std::atomic<int> calls;
static void Slow(int id) {
  try {
    throw id;
  } catch (int) {
    ++calls;
    throw;
  }
}
#include <stddef.h>
static char* base;
static size_t bytes;
static size_t top;
#ifdef __cplusplus
extern "C" {
#endif
void* hh_create(void* b, size_t n) {
  base = (char*)b;
  bytes = n;
  __atomic_store_n(&top, 0, __ATOMIC_SEQ_CST);
  return &top;
}
void* hh_allocate(void* t, size_t n) {
  size_t at = __atomic_load_n(&top, __ATOMIC_SEQ_CST);
  const int id = ++calls;
  if (id < 20) try {
      Slow(id);
    } catch (int got) {
      assert(got == id);
    }
  do {
    if (n > bytes - at) return 0;
  } while (!__atomic_compare_exchange_n(&top, &at, at + n, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  return base + at;
}
#ifdef __cplusplus
}
#endif
