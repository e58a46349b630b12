// A flag is set without the mutex, and the setter takes the mutex only when a thread may be asleep.
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace {

std::atomic<bool> ready;
std::atomic<bool> sleeping;
std::mutex mutex;
std::condition_variable changed;

void Wait() {
  std::unique_lock lock(mutex);
  sleeping.store(true, std::memory_order_relaxed);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  while (!ready.load(std::memory_order_relaxed)) changed.wait(lock);
}

void Set() {
  ready.store(true, std::memory_order_relaxed);
  std::atomic_thread_fence(std::memory_order_seq_cst);  // Either the waiter sees the flag, or this thread sees it.
  if (!sleeping.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(mutex);
  changed.notify_one();
}

}  // namespace

int main() {
  std::thread setter(Set);
  Wait();
  setter.join();
}
