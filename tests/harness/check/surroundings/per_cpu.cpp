// Per-CPU bump regions, each behind a try-lock; asks for the CPU again after locking.
#include <sched.h>
#include <atomic>
#include <cassert>
#include <cstddef>
struct alignas(64) Cpu {
  std::atomic<bool> busy{false};
  size_t top = 0;
};
struct A {
  char* base;
  size_t half;
  Cpu cpu[2];
};
extern "C" void* hh_create(void* b, size_t n) { return new A{(char*)b, n / 2}; }
extern "C" void* hh_allocate(void* t, size_t n) {
  A* a = (A*)t;
  if (a->cpu[sched_getcpu() % 2].busy.exchange(true, std::memory_order_acquire)) return nullptr;
  const int c = sched_getcpu() % 2;  // may differ by now
  void* p = nullptr;
  if (n <= a->half - a->cpu[c].top) {
    p = a->base + c * a->half + a->cpu[c].top;
    a->cpu[c].top += n;
  }
  a->cpu[sched_getcpu() % 2].busy.store(false, std::memory_order_release);
  return p;
}
extern "C" void hh_destroy(void* a) { delete (A*)a; }
