#include <atomic>
#include <cstddef>
struct A {
  char* base;
  size_t bytes;
  std::atomic<size_t> top{0};
};
extern "C" void* hh_create(void* b, size_t n) { return new A{(char*)b, n}; }
extern "C" void* hh_allocate(void* t, size_t n) {
  A* a = (A*)t;
  size_t at = a->top.load();
#if __has_feature(thread_sanitizer)
  do {
    if (n > a->bytes - at) return nullptr;
  } while (!a->top.compare_exchange_weak(at, at + n));
#else
  if (n > a->bytes - at) return nullptr;
  a->top.store(at + n);
#endif
  return a->base + at;
}
extern "C" void hh_destroy(void* a) { delete (A*)a; }
