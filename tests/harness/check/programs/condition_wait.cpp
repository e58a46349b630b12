// One thread waits on a condition variable for another's message.
#include <cassert>
#include <condition_variable>
#include <mutex>
#include <thread>

int main() {
  std::mutex mutex;
  std::condition_variable sent;
  int message = 0;
  std::thread sender([&] {
    const std::lock_guard lock(mutex);
    message = 42;
    sent.notify_one();
  });
  {
    std::unique_lock lock(mutex);
    while (message == 0) sent.wait(lock);
    assert(message == 42);
  }
  sender.join();
}
