// A CAS bump pointer that takes a lock to publish its statistics, once in a thread's thousand calls.
#include <atomic>
#include <cstddef>
#include <mutex>

namespace {
char* g_base;
size_t g_size;
std::atomic<size_t> g_top;
std::mutex g_mutex;
size_t g_total;
thread_local size_t t_calls;

void publish() {
  const std::lock_guard hold(g_mutex);
  g_total += 1000;
}
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  g_size = bytes;
  g_top = 0;
  return g_base = static_cast<char*>(base);
}

void* hh_allocate(void*, size_t bytes) {
  size_t at = g_top.load();
  do {
    if (bytes > g_size - at) return nullptr;
  } while (!g_top.compare_exchange_weak(at, at + bytes));
  if (++t_calls % 1000 == 0) publish();
  return g_base + at;
}
}
