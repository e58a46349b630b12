#include "allocators/platform/threads.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>

#include "allocators/platform/racy.h"

namespace heaphammer {
namespace {

// A racy load cannot be asked for an order that it would not give.
template <class Flag>
constexpr bool kTakesAnOrder = requires(Flag flag) { LoadRacy(flag, std::memory_order_acquire); };
static_assert(!kTakesAnOrder<int>);

// With oneTBB 2022.0 to 2022.2, these two crash or hang unless each task is deferred within its arena.

TEST(TbbExecutor, ATaskMayOutliveTheThreadThatSubmittedIt) {
  constexpr int kSubmitters = 50;
  std::atomic<int> ran = 0;
  std::latch submitters_gone(1);
  std::unique_ptr<Executor> executor = MakeTbbExecutor(1);
  for (int count = 0; count < kSubmitters; ++count) {
    std::thread([&] {
      executor->Submit([&] {
        submitters_gone.wait();
        ++ran;
      });
    }).join();
  }
  submitters_gone.count_down();
  executor.reset();
  EXPECT_EQ(ran, kSubmitters);
}

TEST(ForkJoinPool, MayOutliveTheThreadThatMadeIt) {
  std::atomic<int> ran = 0;
  for (int count = 0; count < 20; ++count) {
    std::optional<ForkJoinPool> pool;
    std::thread([&] { pool.emplace(2); }).join();
    const std::jthread helper([&] { pool->Help(1); });
    pool->Lead([&] { ForkJoinPool::Fork([&](int /*index*/) { ++ran; }); });
  }
  EXPECT_EQ(ran, 40);
}

}  // namespace
}  // namespace heaphammer
