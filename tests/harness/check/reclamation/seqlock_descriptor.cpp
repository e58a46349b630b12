// Blocks are cut from the current chunk, and each chunk is twice as long as the one before. Three words describe the
// current chunk. A sequence lock, which is odd while they change, lets threads read them without writing anything.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <thread>

namespace {
constexpr size_t kFirstChunkBytes = 128;

struct Snapshot {
  uint64_t sequence;
  size_t start, length, index;
};

struct Arena {
  Snapshot Read() const {
    for (;; std::this_thread::yield()) {
      const uint64_t before = sequence.load(std::memory_order_acquire);
      if (before % 2 != 0) continue;
      const Snapshot chunk = {before, start.load(std::memory_order_relaxed), length.load(std::memory_order_relaxed),
                              index.load(std::memory_order_relaxed)};
      // A reader that saw any word of a later chunk also sees the odd number that came before it.
      std::atomic_thread_fence(std::memory_order_acquire);
      if (sequence.load(std::memory_order_relaxed) == before) return chunk;
    }
  }

  // Does nothing if another thread has replaced the chunk, or is doing so.
  void Replace(const Snapshot& full) {
    uint64_t seen = full.sequence;
    if (!sequence.compare_exchange_weak(seen, seen + 1, std::memory_order_relaxed)) return;
    std::atomic_thread_fence(std::memory_order_release);
    index.store(full.index + 1, std::memory_order_relaxed);
    length.store(2 * full.length, std::memory_order_relaxed);
    start.store(full.start + full.length, std::memory_order_relaxed);
    sequence.store(seen + 2, std::memory_order_release);
  }

  char* base;
  size_t bytes;
  std::atomic<uint64_t> sequence = 0;
  std::atomic<size_t> start = 0, length = kFirstChunkBytes, index = 0;
  std::atomic<size_t> claimed[64] = {};  // A chunk's count goes past its length once it is full.
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) { return new Arena{static_cast<char*>(base), bytes}; }

void* hh_allocate(void* allocator, size_t bytes) {
  if (bytes > kFirstChunkBytes) return nullptr;
  Arena& arena = *static_cast<Arena*>(allocator);
  while (true) {
    const Snapshot chunk = arena.Read();
    const size_t offset = arena.claimed[chunk.index].fetch_add(bytes, std::memory_order_relaxed);
    if (offset + bytes <= chunk.length) return arena.base + chunk.start + offset;
    if (chunk.start + 3 * chunk.length > arena.bytes) return nullptr;
    arena.Replace(chunk);
  }
}

void hh_destroy(void* allocator) { delete static_cast<Arena*>(allocator); }
}
