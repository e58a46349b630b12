#include "allocators/platform/tbb_boundary.h"

#include <oneapi/tbb/concurrent_queue.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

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

// At exit oneTBB's last worker frees its tables, which ThreadSanitizer takes for a race. A handle that is never given
// up keeps the scheduler from ending.
void KeepSchedulerIfSanitized() {
  [[maybe_unused]] static const auto* const kHandle =
      __tsan_acquire != nullptr ? new tbb::task_scheduler_handle(tbb::attach{}) : nullptr;
}

// An arena that goes with its owner, except under ThreadSanitizer, where the next owner gets it. The last worker to
// leave an arena of oneTBB 2022 clears it with memset, which ThreadSanitizer intercepts and takes for a race with its
// maker.
class OwnedArena {
 public:
  OwnedArena(int slots, int reserved_slots) : shape_(slots, reserved_slots) {
    if (__tsan_acquire == nullptr) {
      arena_ = std::make_unique<tbb::task_arena>(slots, reserved_slots);
      return;
    }
    const std::lock_guard lock(TheSpares().mutex);
    auto spare = TheSpares().arenas.extract(shape_);
    arena_ = spare ? std::move(spare.mapped()) : std::make_unique<tbb::task_arena>(slots, reserved_slots);
    arena_->initialize();
  }

  ~OwnedArena() {
    if (__tsan_acquire == nullptr) return;
    const std::lock_guard lock(TheSpares().mutex);
    TheSpares().arenas.emplace(shape_, std::move(arena_));
  }

  tbb::task_arena& operator*() const { return *arena_; }
  tbb::task_arena* operator->() const { return arena_.get(); }

 private:
  using Shape = std::pair<int, int>;

  struct Spares {
    std::mutex mutex;
    std::multimap<Shape, std::unique_ptr<tbb::task_arena>> arenas;
  };

  static Spares& TheSpares() {
    static auto* const kSpares = new Spares;
    return *kSpares;
  }

  Shape shape_;
  std::unique_ptr<tbb::task_arena> arena_;
};

// From oneTBB 2022.0 to 2022.2, a deferred task is counted in a record of the arena in which it was made. Outside any
// that is the thread's own, which is freed when the thread exits, though the task may not have run (oneTBB's pull
// request 1785). So a task that can outlive its maker is made within the arena that will run it.
template <class Work>
tbb::task_handle DeferIn(tbb::task_arena& arena, tbb::task_group& group, Work work) {
  return arena.execute([&] { return group.defer(std::move(work)); });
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
  KeepSchedulerIfSanitized();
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
  OwnedArena(threads, 1)->execute([&] { tbb::parallel_for(0, threads, run_one, tbb::simple_partitioner()); });
  AnnounceAcquire(&join);
  return barrier.opened();
}

struct Arena {
  OwnedArena arena;
  tbb::task_group tasks{};
  char fork = 0;
  char join = 0;
};

// One slot is kept for the thread that submits to the arena or closes it, so that neither waits for a worker.
Arena* OpenArena(int workers) {
  KeepSchedulerIfSanitized();
  return new Arena{OwnedArena(workers + 1, 1)};
}

void Enqueue(Arena* arena, Callback callback) {
  AnnounceRelease(&arena->fork);
  arena->arena->enqueue(DeferIn(*arena->arena, arena->tasks, [arena, callback] {
    AnnounceAcquire(&arena->fork);
    callback.function(callback.context, 0);
    AnnounceRelease(&arena->join);
  }));
}

void CloseArena(Arena* arena) {
  arena->arena->execute([arena] { arena->tasks.wait(); });
  AnnounceAcquire(&arena->join);
  delete arena;
}

// Every slot is kept for the pool's own threads, so oneTBB adds no workers. A helper steals while it waits for a group
// whose only task is never run, and is let go when that task's handle is destroyed.
struct ForkJoinArena {
  explicit ForkJoinArena(int threads) : arena(threads, threads), groups(threads - 1) {
    for (tbb::task_group& group : groups) holds.push_back(DeferIn(*arena, group, [] {}));
  }

  OwnedArena arena;
  std::vector<tbb::task_group> groups;
  std::vector<tbb::task_handle> holds;
};

ForkJoinArena* OpenForkJoinArena(int threads) { return new ForkJoinArena(threads); }

void Lead(ForkJoinArena* pool, Callback callback) {
  pool->arena->execute([&] { callback.function(callback.context, 0); });
  pool->holds.clear();
}

void Help(ForkJoinArena* pool, int helper) {
  pool->arena->execute([&] { pool->groups[helper].wait(); });
}

void CloseForkJoinArena(ForkJoinArena* pool) { delete pool; }

void Fork(Callback callback) {
  char fork = 0;
  char join = 0;
  const auto run_one = [&](int index) {
    AnnounceAcquire(&fork);
    callback.function(callback.context, index);
    AnnounceRelease(&join);
  };
  AnnounceRelease(&fork);
  tbb::parallel_invoke([&] { run_one(1); }, [&] { run_one(0); });
  AnnounceAcquire(&join);
}

// Values seldom share an edge, so a pop is ordered after its own push, and hides no race with another.
struct Queue {
  char* EdgeOf(int value) { return &edges[static_cast<unsigned>(value) % edges.size()]; }

  tbb::concurrent_bounded_queue<int> values;
  std::array<char, 1024> edges{};
};

Queue* OpenQueue() { return new Queue; }

void Push(Queue* queue, int value) {
  AnnounceRelease(queue->EdgeOf(value));
  queue->values.push(value);
}

int Pop(Queue* queue) {
  // A pop that finds nothing sleeps at once, and most waits are shorter than a wake-up.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
  int value = 0;
  while (!queue->values.try_pop(value)) {
    if (std::chrono::steady_clock::now() < deadline) continue;
    queue->values.pop(value);
    break;
  }
  AnnounceAcquire(queue->EdgeOf(value));
  return value;
}

void CloseQueue(Queue* queue) { delete queue; }

}  // namespace heaphammer::tbb_boundary
