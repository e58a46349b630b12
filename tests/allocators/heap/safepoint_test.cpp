#include <latch>
#include <set>
#include <thread>

#include "allocators/heap/mutator_pool.h"
#include "allocators/platform/cores.h"
#include "tests/allocators/heap/fixture.h"

namespace heaphammer {
namespace {

TEST(Threads, AsManyAsAskedForRunAtOnce) {
  constexpr int kThreads = 70;
  ReserveThreads(kThreads);
  std::latch all(kThreads);
  std::vector<std::thread::id> ids(kThreads);
  RunOnThreads(kThreads, [&](int index) {
    ids[index] = std::this_thread::get_id();
    all.arrive_and_wait();
  });
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), kThreads);
  EXPECT_THROW(RunOnThreads(2, [](int /*index*/) { throw std::range_error("from a body"); }), std::range_error);
}

TEST(Safepoints, CollectionsPassBlockedThreadsAndStopPollingOnes) {
  Heap heap(OptionsFrom(kSmallFixed));
  std::latch ready(2);
  std::latch collected(1);
  std::atomic<int> moved = 0;
  const auto hold_one = [&](auto wait) {
    Mutator m(heap);
    const Local link(m, m.New<Link>());
    m.Set(link, Link::kValue, 5);
    ready.count_down();
    wait(m);
    if (!m.IsYoung(link) && m.Get(link, Link::kValue) == 5) ++moved;
  };
  {
    const std::jthread blocker(hold_one, [&](Mutator& m) {
      const Blocking blocked(m);
      collected.wait();
    });
    const std::jthread poller(hold_one, [&](Mutator& m) {
      while (!collected.try_wait()) m.Poll();
    });
    ready.wait();
    heap.Collect(CollectionKind::kFull);
    collected.count_down();
  }
  EXPECT_EQ(moved, 2);
}

// No thread ends, blocks or collects once it has seen enough, so only the clock can end the others' throttling.
TEST(Safepoints, SurplusThreadsAllGetTheirTurnWhileStopsComeFast) {
  const int threads = UsableCores() + 6;
  Heap heap(OptionsFrom("-Xmx2m -Xmn192k"));
  std::atomic<int> satisfied = 0;
  std::atomic<std::int64_t> sum = 0;
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&] {
      Mutator m(heap);
      for (int round = 0; round < 40; ++round) {
        Local<Link> list(m);
        Prepend(m, list, 500);
        sum += SumOf(m, list);
      }
      for (++satisfied; satisfied < threads;) m.Poll();
    });
  }
  workers.clear();
  EXPECT_EQ(sum, SumBelow(500) * 40 * threads);
}

TEST(Safepoints, AThrottledThreadsWaitIsMeasured) {
  const std::unique_ptr<Executor> executor = MakeTbbExecutor(0);
  const std::shared_ptr<Gang> gang = Gang::Make(1, *executor);
  Safepoint safepoint(*gang, 0);
  const int threads = UsableCores() + 1;
  safepoint.SetThreadCount(threads);
  std::atomic<bool> done = false;
  std::vector<std::jthread> waiters;
  waiters.reserve(threads);
  for (int count = 0; count < threads; ++count) {
    waiters.emplace_back([&] {
      for (; !done; std::this_thread::yield()) {
        if (safepoint.requested()) safepoint.AwaitResume();
      }
    });
  }
  // A test that finds no wait never ends.
  for (; safepoint.TakeLongestThrottleNs() == 0; safepoint.Resume()) {
    ASSERT_TRUE(safepoint.TryRequest());
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  done = true;
}

TEST(Safepoints, PooledMutatorsHoldUpNothingBetweenTasksAndMayNest) {
  ReserveThreads(4);
  Heap heap(OptionsFrom("-Xmx4m -Xmn1m"));
  MutatorPool pool(heap);
  std::atomic<std::int64_t> sum = 0;
  for (int pass = 0; pass < 5; ++pass) {
    RunOnThreads(4, [&](int /*index*/) {
      pool.Run([&](Mutator& outer) {
        Local<Link> list(outer);
        Prepend(outer, list, 1000);
        {
          const Blocking waiting(outer);
          pool.Run([](Mutator& inner) { inner.Collect(CollectionKind::kMinor); });
        }
        sum += SumOf(outer, list);
      });
    });
    heap.Collect(CollectionKind::kFull);  // While oneTBB's workers idle, with their mutators attached.
  }
  EXPECT_EQ(sum, 20 * SumBelow(1000));
}

TEST(Safepoints, AThreadThatRunsAMutatorCanDestroyAPoolWhileAnotherCollects) {
  Heap heap(OptionsFrom(kSmallFixed));
  auto pool = std::make_unique<MutatorPool<>>(heap);
  pool->Run([](Mutator& pooled) { pooled.Lock(pooled.New<Link>()); });  // The lock is for the pool to release.
  Mutator own(heap);
  const std::jthread collector([&] { heap.Collect(CollectionKind::kMinor); });
  // Time for the collector to start waiting for `own`. If it is late, the test passes without showing anything.
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  pool.reset();
  while (heap.Stats().minor_collections == 0) std::this_thread::yield();
}

// Keeps its tasks until it is told to run them.
class LateExecutor final : public Executor {
 public:
  void Submit(std::function<void()> task) override { tasks.push_back(std::move(task)); }
  std::vector<std::function<void()>> tasks;
};

TEST(Gang, NeverWaitsForAnExecutorWhoseTasksMayOutliveTheHeap) {
  LateExecutor executor;
  {
    HeapOptions options = OptionsFrom("-Xmx16m -XX:ParallelGCThreads=3");
    options.executor = &executor;
    options.stress.always_share = true;
    Rig rig(options);
    Local<Link> list(rig.m);
    Prepend(rig.m, list, 1000);
    rig.Full();
    rig.Full();
    EXPECT_EQ(SumOf(rig.m, list), SumBelow(1000));
  }
  ASSERT_EQ(executor.tasks.size(), 2);
  for (const auto& task : executor.tasks) task();
}

TEST(Globals, OutliveTheirMutatorAndLetGoWhenDestroyed) {
  Heap heap(OptionsFrom(kSmallFixed));
  std::vector<Global<Link>> globals;
  {
    Mutator m(heap);
    for (int count = 0; count < 200; ++count) globals.emplace_back(m, m.New<Link>());
  }
  globals.erase(globals.begin(), globals.begin() + 150);
  heap.Collect(CollectionKind::kFull);
  EXPECT_EQ(heap.Stats().usage.used_bytes(), 50 * 24);
}

TEST(Globals, ThatAreGoneCostACollectionNothing) {
  Rig rig(kSmallFixed);
  std::vector<Global<Link>> globals;
  const auto roots_scanned = [&] {
    rig.Minor();
    return rig.history.collections.back().scavenge->roots;
  };
  for (int round = 0; round < 2; ++round) {
    while (globals.size() < 10'000) globals.emplace_back(rig.m, rig.m.New<Link>());
    EXPECT_GE(roots_scanned(), 10'000);
    globals.erase(globals.begin() + 1, globals.end());
    EXPECT_LT(roots_scanned(), 200);
  }
  rig.Full();
  EXPECT_EQ(rig.heap.Stats().usage.used_bytes(), 24);
}

}  // namespace
}  // namespace heaphammer
