// A std::jthread is asked to stop, and is joined, when it goes out of scope.
#include <cassert>
#include <thread>

int main() {
  bool stopped = false;
  {
    const std::jthread worker([&](const std::stop_token& token) {
      while (!token.stop_requested()) std::this_thread::yield();
      stopped = true;
    });
  }
  assert(stopped);
}
