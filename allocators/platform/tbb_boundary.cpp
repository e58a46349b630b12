#include "allocators/platform/tbb_boundary.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <optional>

// Null unless the program runs under ThreadSanitizer.
extern "C" [[gnu::weak]] void __tsan_acquire(void* address);
extern "C" [[gnu::weak]] void __tsan_release(void* address);

namespace heaphammer::tbb_boundary {
namespace {

void AnnounceRelease(void* edge) {
  if (__tsan_release != nullptr) __tsan_release(edge);
}

void AnnounceAcquire(void* edge) {
  if (__tsan_acquire != nullptr) __tsan_acquire(edge);
}

// Lets all threads through together or, past a deadline, none.
class StartBarrier {
 public:
  explicit StartBarrier(int threads) : missing_(threads) {}

  bool Pass() {
    int missing = missing_.fetch_sub(1) - 1;
    while (missing > 0) {
      if (std::chrono::steady_clock::now() > deadline_) missing_.compare_exchange_strong(missing, -1);
      sched_yield();
      missing = missing_.load();
    }
    return missing == 0;
  }

  bool opened() const { return missing_.load() == 0; }

 private:
  std::atomic<int> missing_;  // Negative once the wait is given up.
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + std::chrono::seconds(30);
};

}  // namespace

void LimitThreads(int threads) {
  static std::optional<tbb::global_control> limit;
  limit.emplace(tbb::global_control::max_allowed_parallelism, threads);
}

bool RunTogether(int threads, Callback callback) {
  char fork = 0;
  char join = 0;
  StartBarrier barrier(threads);
  const auto run_one = [&](int index) {
    if (!barrier.Pass()) return;
    AnnounceAcquire(&fork);
    callback.function(callback.context, index);
    AnnounceRelease(&join);
  };
  AnnounceRelease(&fork);
  tbb::task_arena(threads).execute([&] { tbb::parallel_for(0, threads, run_one, tbb::simple_partitioner()); });
  AnnounceAcquire(&join);
  return barrier.opened();
}

struct Arena {
  tbb::task_arena arena;
  tbb::task_group tasks{};
  char fork = 0;
  char join = 0;
};

// One slot is kept for the thread that closes the arena.
Arena* OpenArena(int workers) { return new Arena{tbb::task_arena(workers + 1)}; }

void Enqueue(Arena* arena, Callback callback) {
  AnnounceRelease(&arena->fork);
  arena->arena.enqueue(arena->tasks.defer([arena, callback] {
    AnnounceAcquire(&arena->fork);
    callback.function(callback.context, 0);
    AnnounceRelease(&arena->join);
  }));
}

void CloseArena(Arena* arena) {
  arena->arena.execute([arena] { arena->tasks.wait(); });
  AnnounceAcquire(&arena->join);
  delete arena;
}

}  // namespace heaphammer::tbb_boundary
