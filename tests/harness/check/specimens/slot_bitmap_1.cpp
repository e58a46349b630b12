// Granules of 32 bytes, one bit each. A block is a run of bits within one word.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace {
constexpr size_t kGranule = 32, kSpan = 64 * kGranule, kMaxWords = 1024;

struct Map {
  char* base;
  size_t words;
  std::unique_ptr<std::atomic<uint64_t>[]> bits;
  std::atomic<size_t> hint{0};
};

size_t granules(size_t bytes) { return (bytes + kGranule - 1) / kGranule; }
uint64_t run_of(size_t n) { return ~uint64_t{0} >> (64 - n); }
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) {
  size_t words = std::min(bytes / kSpan, kMaxWords);
  return new Map{static_cast<char*>(base), words, std::make_unique<std::atomic<uint64_t>[]>(words)};
}

void* hh_allocate(void* thread, size_t bytes) {
  auto* m = static_cast<Map*>(thread);
  if (bytes > kSpan) return nullptr;
  size_t n = granules(bytes), start = m->hint.load(std::memory_order_relaxed);
  for (size_t k = 0; k < m->words; ++k) {
    size_t w = (start + k) % m->words;
    uint64_t seen = m->bits[w].load(std::memory_order_relaxed);
    for (size_t shift = 0; shift + n <= 64; shift += n) {
      uint64_t run = run_of(n) << shift;
      while (!(seen & run)) {
        if (m->bits[w].compare_exchange_weak(seen, seen | run, std::memory_order_acquire, std::memory_order_relaxed)) {
          if (k) m->hint.store(w, std::memory_order_relaxed);
          return m->base + w * kSpan + shift * kGranule;
        }
      }
    }
  }
  return nullptr;
}

void hh_release(void* thread, void* block, size_t bytes) {
  auto* m = static_cast<Map*>(thread);
  size_t g = (static_cast<char*>(block) - m->base) / kGranule;
  m->bits[g / 64].fetch_and(~(run_of(granules(bytes)) << g % 64), std::memory_order_release);
}

void hh_destroy(void* allocator) { delete static_cast<Map*>(allocator); }
}
