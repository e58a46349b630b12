// Two threads read each other's plain values, first after a std::latch and then after a std::barrier.
#include <barrier>
#include <cassert>
#include <latch>
#include <thread>

int main() {
  int first[2] = {};
  int second[2] = {};
  int phases = 0;
  std::latch latch(2);
  std::barrier barrier(2, [&]() noexcept { ++phases; });
  const auto run = [&](int self) {
    first[self] = 1;
    latch.arrive_and_wait();
    second[self] = first[1 - self] + 1;
    barrier.arrive_and_wait();
    assert(second[1 - self] == 2 && phases == 1);
  };
  std::thread other(run, 1);
  run(0);
  other.join();
}
