// A promise passes a value between threads, and std::async passes an exception.
#include <cassert>
#include <future>
#include <stdexcept>
#include <thread>

int main() {
  int detail = 0;
  std::promise<int> promise;
  std::future<int> answer = promise.get_future();
  std::thread producer([&] {
    detail = 7;
    promise.set_value(42);
  });
  assert(answer.get() == 42 && detail == 7);
  producer.join();

  bool caught = false;
  try {
    std::async(std::launch::async, [] { throw std::runtime_error("refused"); }).get();
  } catch (const std::runtime_error&) {
    caught = true;
  }
  assert(caught);
}
