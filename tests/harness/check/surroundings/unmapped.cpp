// Bump allocator whose current-epoch record is replaced and freed while others may still read it.
#include <sys/mman.h>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
struct Rec {
  std::atomic<size_t> hint;
};
static Rec* Make() { return (Rec*)mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }
static void Drop(Rec* r) { munmap(r, 4096); }
struct A {
  char* base;
  size_t bytes;
  std::atomic<size_t> top{0};
  Rec* rec;
};
extern "C" void* hh_create(void* b, size_t n) {
  A* a = new A{(char*)b, n};
  a->rec = Make();
  Drop(a->rec);
  return a;
}
extern "C" void* hh_allocate(void* t, size_t n) {
  A* a = (A*)t;
  if (n > a->bytes) return nullptr;
  a->rec->hint.fetch_add(1, std::memory_order_relaxed);  // touches memory that was given back
  size_t at = a->top.load();
  do {
    if (n > a->bytes - at) return nullptr;
  } while (!a->top.compare_exchange_weak(at, at + n));
  return a->base + at;
}
extern "C" void hh_destroy(void* a) { delete (A*)a; }
