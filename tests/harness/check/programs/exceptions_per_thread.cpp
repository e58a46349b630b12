// Each thread has its own exceptions, both in flight and caught, although others run in the middle of its handlers.
#include <atomic>
#include <cassert>
#include <exception>
#include <thread>

namespace {

std::atomic<int> steps;

struct Unwinding {
  ~Unwinding() {
    ++steps;
    assert(std::uncaught_exceptions() == 1);
  }
};

void ThrowTwice(int number) {
  assert(std::uncaught_exceptions() == 0 && !std::current_exception());
  try {
    try {
      const Unwinding unwinding;
      throw number;
    } catch (int) {
      ++steps;
      throw;
    }
  } catch (const int& caught) {
    ++steps;
    assert(caught == number && std::uncaught_exceptions() == 0);
  }
  assert(!std::current_exception());
}

}  // namespace

int main() {
  std::thread other(ThrowTwice, 1);
  ThrowTwice(2);
  other.join();
}
