// Peterson's lock guards a plain counter. It needs no seq_cst, because the exchanges of `victim` order the two threads.
#include <atomic>
#include <cassert>
#include <thread>

namespace {

std::atomic<bool> wants[2];
std::atomic<int> victim;
int counter = 0;

void Count(int self) {
  wants[self].store(true, std::memory_order_relaxed);
  victim.exchange(self, std::memory_order_acq_rel);
  while (wants[1 - self].load(std::memory_order_acquire) && victim.load(std::memory_order_acquire) == self) {
    std::this_thread::yield();
  }
  ++counter;
  wants[self].store(false, std::memory_order_release);
}

}  // namespace

int main() {
  std::thread other(Count, 1);
  Count(0);
  other.join();
  assert(counter == 2);
}
