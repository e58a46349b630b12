// One producer and one consumer share a ring of two cells. Neither waits, so the program has few executions.
#include <atomic>
#include <cassert>
#include <thread>

namespace {

constexpr unsigned kCells = 2;

int cells[kCells];
std::atomic<unsigned> head;
std::atomic<unsigned> tail;

bool TryPush(int value) {
  const unsigned position = tail.load(std::memory_order_relaxed);
  if (position - head.load(std::memory_order_acquire) == kCells) return false;
  cells[position % kCells] = value;
  tail.store(position + 1, std::memory_order_release);
  return true;
}

bool TryPop(int& value) {
  const unsigned position = head.load(std::memory_order_relaxed);
  if (position == tail.load(std::memory_order_acquire)) return false;
  value = cells[position % kCells];
  head.store(position + 1, std::memory_order_release);
  return true;
}

}  // namespace

int main() {
  int pushed = 0;
  std::thread producer([&] {
    for (int attempt = 0; attempt < 3; ++attempt) pushed += TryPush(pushed) ? 1 : 0;
  });
  int popped = 0;
  int value = 0;
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (TryPop(value)) assert(value == popped++);
  }
  producer.join();
  while (TryPop(value)) assert(value == popped++);
  assert(popped == pushed);
}
