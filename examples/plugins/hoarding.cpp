// A plugin built to hoard. A released block joins the releasing thread's own list and never leaves it, so a thread that
// only consumes gathers all the memory while its producer takes more. Blocks are whole cache lines, and never share
// one.
//
//   heaphammer run --workload handoff --threads 2 --ops 2m --backend examples/plugins/hoarding.cpp,jemalloc
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <new>
#include <utility>

namespace {

constexpr std::size_t kLineBytes = 64;

struct Region {
  std::byte* const base;
  const std::size_t bytes;
  std::atomic<std::size_t> used_bytes = 0;
};

struct Block {
  Block* next;
};

struct Thread {
  Region& region;
  std::array<Block*, 64> released{};  // List k holds blocks of 2^k bytes.
};

std::size_t ClassOf(std::size_t bytes) { return std::bit_width(std::max(bytes, kLineBytes) - 1); }

}  // namespace

extern "C" {

void* hh_create(void* base, std::size_t bytes) { return new Region{static_cast<std::byte*>(base), bytes}; }
void hh_destroy(void* allocator) { delete static_cast<Region*>(allocator); }

void* hh_attach(void* allocator) { return new Thread{*static_cast<Region*>(allocator)}; }
void hh_detach(void* thread) { delete static_cast<Thread*>(thread); }

void* hh_allocate(void* handle, std::size_t bytes) {
  Thread& thread = *static_cast<Thread*>(handle);
  Region& region = thread.region;
  if (bytes > region.bytes) return nullptr;
  Block*& list = thread.released[ClassOf(bytes)];
  if (list != nullptr) return std::exchange(list, list->next);

  // Relaxed: these bytes have never been used.
  const std::size_t block_bytes = std::size_t{1} << ClassOf(bytes);
  std::size_t used = region.used_bytes.load(std::memory_order_relaxed);
  while (block_bytes <= region.bytes - used) {
    if (region.used_bytes.compare_exchange_weak(used, used + block_bytes, std::memory_order_relaxed)) {
      return region.base + used;
    }
  }
  return nullptr;
}

void hh_release(void* handle, void* block, std::size_t bytes) {
  Block*& list = static_cast<Thread*>(handle)->released[ClassOf(bytes)];
  list = new (block) Block{list};
}
}
