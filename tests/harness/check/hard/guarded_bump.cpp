// A bump pointer under a lock. The tests put each kind of lock in its place.
#include <immintrin.h>
#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace {
struct CountingSpinLock {
  void lock() {
    for (unsigned tries = 0; held.test_and_set(std::memory_order_acquire); ++tries) {
      spins.fetch_add(1, std::memory_order_relaxed);
      if (tries > 100) std::this_thread::sleep_for(std::chrono::microseconds(1));
    }
  }
  void unlock() { held.clear(std::memory_order_release); }
  std::atomic_flag held;
  std::atomic<size_t> spins{0};
};

struct BackOffTicketLock {
  void lock() {
    const unsigned mine = next.fetch_add(1);
    for (unsigned delay = 1; serving.load() != mine; delay = std::min(delay * 2, 4096U)) {
      for (unsigned i = 0; i < delay; ++i) _mm_pause();
      asm volatile("rep; nop");
    }
  }
  void unlock() { serving.fetch_add(1); }
  std::atomic<unsigned> next{0}, serving{0};
};

struct WaitingLock {
  void lock() {
    while (held.exchange(1)) held.wait(1);
  }
  void unlock() {
    held.store(0);
    held.notify_one();
  }
  std::atomic<int> held{0};
};

struct MonitorLock {
  void lock() {
    std::unique_lock hold(mutex);
    while (held) freed.wait(hold);
    held = true;
  }
  void unlock() {
    const std::lock_guard hold(mutex);
    held = false;
    freed.notify_one();
  }
  std::mutex mutex;
  std::condition_variable freed;
  bool held = false;
};

struct RetryingTimedLock : std::timed_mutex {
  void lock() {
    while (!try_lock_for(std::chrono::milliseconds(1))) {
    }
  }
};

struct SemaphoreLock {
  SemaphoreLock() { sem_init(&places, 0, 1); }
  void lock() { sem_wait(&places); }
  void unlock() { sem_post(&places); }
  sem_t places;
};

struct PosixSpinLock {
  PosixSpinLock() { pthread_spin_init(&spin, 0); }
  void lock() { pthread_spin_lock(&spin); }
  void unlock() { pthread_spin_unlock(&spin); }
  pthread_spinlock_t spin;
};

using Lock = CountingSpinLock;

struct Arena {
  char* top;
  size_t left;
  Lock lock{};
};
}  // namespace

extern "C" {
void* hh_create(void* base, size_t bytes) { return new Arena{static_cast<char*>(base), bytes}; }

void* hh_allocate(void* thread, size_t bytes) {
  auto* a = static_cast<Arena*>(thread);
  const std::lock_guard hold(a->lock);
  if (bytes > a->left) return nullptr;
  a->left -= bytes;
  return (a->top += bytes) - bytes;
}

void hh_destroy(void* allocator) { delete static_cast<Arena*>(allocator); }
}
